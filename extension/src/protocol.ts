/** The data that workbench/jupyter sends. Offsets count UTF-16 units; lines start at 1. */

export type Range = [from: number, to: number];
export type Side = 'source' | 'output';
export type Severity = 'error' | 'warning' | 'note';

export interface Change {
  id: string;
  rule: string;
  reason: string;
  state: 'applied' | 'rejected' | 'manual';
  source: Range;
  output: Range;
}

export interface Finding {
  /** Null for the file in the view. */
  file: string | null;
  /** Of another file, from the server's root, if it can be opened. */
  path?: string;
  line: number;
  outputLine: number | null;
  rule: string;
  severity: Severity;
  message: string;
  /** Set when the finding is about a hand edit that no longer fits the source. */
  handEdit?: string;
}

export interface View {
  version: 1;
  /** Whether changes can be rejected, and the port edited by hand. */
  takesChoices: boolean;
  titles: Record<Side, string>;
  source: string;
  output: string;
  changes: Change[];
  findings: Finding[];
}

export interface Options {
  arch: string[];
  enable: string[];
  disable: string[];
}

export interface Choices {
  version: number;
  rejected: string[];
  hand_edits: { id: string }[];
}

/** All that decides a conversion, saved or not. */
export interface Draft {
  text: string;
  /** The server finds the file's flags anew when this changes. */
  look: number;
  options: Options;
  choices: Choices;
}

export interface Rule {
  id: string;
  kind: 'safe' | 'opt-in' | 'report';
  summary: string;
}

export interface Target {
  name: string;
  summary: string;
}

/** Names what was on disk, so that a save can tell whether someone else has changed it. */
export interface Stamp {
  options: string;
  choices: string;
}

export interface Opened {
  /** The converted project that holds the file, if one does, and the file's original. */
  savedPort: { folder: string; source: string | null } | null;
  /** The project's folder, from the server's root. */
  project: string;
  settingsFile: string;
  options: Options;
  choices: Choices;
  stamp: Stamp;
  rules: Rule[];
  targets: Target[];
}

export interface Converted {
  view: View;
  choices: Choices;
  /** The rules that have something to say about this file, whether on or off. */
  relevant: string[];
}

export type Job = 'compile' | 'run' | 'verify';

export interface Cell {
  arch: string;
  ok: boolean;
  label: string;
  detail: string;
}

export interface JobResult {
  cells: Cell[];
  /** The sources and headers that were built, from the server's root. */
  inputs: string[];
  findings: Finding[];
}

export interface Assembly {
  arch: string;
  /** Each instruction with its line in the port; 0 for a label or where there is none. */
  lines: [line: number, text: string][];
}

export interface ProjectFile {
  path: string;
  state: string;
}

export interface Project {
  files: ProjectFile[];
  truncated: boolean;
}

export type Machine = [name: string, value: string][];

export interface Output {
  stream: 'stdout' | 'stderr' | 'status' | 'verdict';
  text: string;
}
