/** Changes and findings, drawn on one side's text. They move with the text as it is typed. */

import { type EditorState, type Extension, StateEffect, StateField } from '@codemirror/state';
import {
  type BlockInfo,
  Decoration,
  type DecorationSet,
  EditorView,
  gutter,
  GutterMarker,
  hoverTooltip,
  WidgetType,
} from '@codemirror/view';
import { button, element } from '../dom';
import type { Change, Finding, Severity, Side } from '../protocol';

export const SYMBOLS: Record<Severity, string> = { error: '✖', warning: '▲', note: 'ℹ' };
export const ACTIONS = { applied: 'Reject', rejected: 'Accept', manual: 'Drop hand edit' };

export type Toggle = (change: Change) => void;

const NOT_RUN = 'not-run';

interface Match {
  position: number;
  text: string;
}

interface Spec {
  change?: Change;
  finding?: Finding;
}

const setMarks = StateEffect.define<DecorationSet>();

const setMatches = StateEffect.define<DecorationSet>();

const [marks, matches] = [setMarks, setMatches].map(set =>
  StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update: (value, transaction) =>
      transaction.effects.find(effect => effect.is(set))?.value ?? value.map(transaction.changes),
    provide: field => EditorView.decorations.from(field),
  }),
);

export function lineOf(finding: Finding, side: Side): number | null {
  const inSource = finding.byHand ? null : finding.line;
  return finding.file !== null ? null : side === 'source' ? inSource : finding.outputLine;
}

/** Stands for a decision that leaves no text in the port, so that it can be taken back. */
class Absent extends WidgetType {
  constructor(private readonly change: Change) {
    super();
  }

  override eq({ change }: Absent): boolean {
    return change.id === this.change.id && change.state === this.change.state;
  }

  override ignoreEvent(): boolean {
    return false;
  }

  toDOM(): HTMLElement {
    const { state, rule } = this.change;
    const text = state === 'rejected' ? `∅ ${rule}` : '✎ deleted';
    return element('span', { class: `wb-change wb-absent wb-${state}`, 'data-rule': rule }, text);
  }
}

/** With no `findings`, those that are drawn stay. */
export function markUp(
  state: EditorState,
  side: Side,
  changes: Change[],
  findings: Finding[] | null,
) {
  const { doc } = state;
  const ranges = changes.flatMap(change => {
    const [from, to] = change[side];
    if (from < to) {
      const attributes = { 'data-rule': change.rule };
      const style = `wb-change wb-${change.state}`;
      return Decoration.mark({ class: style, attributes, change }).range(from, to);
    }
    const isAbsent = side === 'output' && change.state !== 'applied';
    return isAbsent ? Decoration.widget({ widget: new Absent(change), change }).range(from) : [];
  });
  for (const finding of findings ?? []) {
    const line = lineOf(finding, side);
    if (line !== null && line >= 1 && line <= doc.lines) {
      const style = `wb-line-${finding.rule === NOT_RUN ? NOT_RUN : finding.severity}`;
      ranges.push(Decoration.line({ class: style, finding }).range(doc.line(line).from));
    }
  }
  const filter = (_from: number, _to: number, mark: Decoration) => !!(mark.spec as Spec).finding;
  const kept = findings ? Decoration.none : state.field(marks).update({ filter });
  return state.update({ effects: setMarks.of(kept.update({ add: ranges, sort: true })) });
}

export function drawMatches(view: EditorView, found: Match[], current?: Match): void {
  const ranges = found.map(match => {
    const style = match === current ? 'cm-searching jp-current-match' : 'cm-searching';
    const { position, text } = match;
    return Decoration.mark({ class: style }).range(position, position + text.length);
  });
  view.dispatch({ effects: setMatches.of(Decoration.set(ranges)) });
}

function specsAt(state: EditorState, at: number): Spec[] {
  const specs: Spec[] = [];
  state.field(marks).between(at, at, (_from, _to, mark) => void specs.push(mark.spec as Spec));
  return specs;
}

/** One that has no text comes first, since this is the only place where it can be reached. */
export function changeAt(state: EditorState, position: number): Change | undefined {
  const specs = specsAt(state, position);
  return (specs.find(spec => 'widget' in spec) ?? specs.findLast(spec => spec.change))?.change;
}

/** One that ends where the line starts is not on it. */
function changeOnLine(state: EditorState, line: BlockInfo): Change | undefined {
  let found: Change | undefined;
  state.field(marks).between(line.from, line.to, (from, to, mark) => {
    found ??= to > line.from || from === to ? (mark.spec as Spec).change : undefined;
  });
  return found;
}

function findingsAt(state: EditorState, position: number): Finding[] {
  const { from } = state.doc.lineAt(position);
  return specsAt(state, from).flatMap(spec => spec.finding ?? []);
}

export function describeChange(change: Change, toggle?: Toggle): HTMLElement {
  return element(
    'div',
    { class: 'wb-reason' },
    element('code', { class: 'wb-rule' }, change.rule),
    element('span', {}, change.state === 'rejected' && 'Rejected. ', change.reason),
    toggle && button('wb-button', () => toggle(change), ACTIONS[change.state]),
  );
}

export function describeFinding(finding: Finding): HTMLElement[] {
  const { severity, rule, message } = finding;
  return [
    element('span', { class: `wb-severity wb-${severity}` }, `${SYMBOLS[severity]} ${severity}`),
    element('code', { class: 'wb-rule' }, rule),
    element('span', { class: 'wb-message' }, message),
  ];
}

class Sign extends GutterMarker {
  constructor(
    readonly symbol: string,
    readonly style = '',
    readonly title = '',
  ) {
    super();
  }

  override eq(other: Sign): boolean {
    return this.symbol === other.symbol && this.title === other.title;
  }

  override toDOM(): HTMLElement {
    return element('span', { class: this.style, title: this.title }, this.symbol);
  }
}

/** A symbol beside each marked line, so that nothing rests on colour alone. */
function signs(side: Side): Extension {
  const symbols = { applied: side === 'source' ? '−' : '+', rejected: '∅', manual: '✎' };
  return gutter({
    class: 'wb-signs',
    initialSpacer: () => new Sign(SYMBOLS.error),
    lineMarkerChange: update => update.startState.field(marks) !== update.state.field(marks),
    lineMarker({ state }, line) {
      const findings = findingsAt(state, line.from);
      const worst = (['error', 'warning', 'note'] as const).find(severity =>
        findings.some(finding => finding.severity === severity),
      );
      if (worst) {
        const title = findings.map(finding => finding.message).join('\n');
        const neverRan = findings.every(({ rule }) => rule === NOT_RUN);
        return new Sign(neverRan ? '○' : SYMBOLS[worst], `wb-${worst}`, title);
      }
      const change = changeOnLine(state, line);
      return change ? new Sign(symbols[change.state], '', change.rule) : null;
    },
  });
}

/** All that an explanation says. The change's id is left out, since a preview has none yet. */
function gist(state: EditorState, position: number): string {
  const change = changeAt(state, position);
  const findings = findingsAt(state, position).map(one => [one.severity, one.rule, one.message]);
  return JSON.stringify([change?.rule, change?.reason, change?.state, findings]);
}

/** One stays open while it is true, so that a late result does not take its button away. */
function explanations(toggler: () => Toggle | undefined): Extension {
  return hoverTooltip(
    ({ state }, position) => {
      const change = changeAt(state, position);
      const rows: HTMLElement[] = findingsAt(state, position).map(finding =>
        element('div', { class: 'wb-reason' }, ...describeFinding(finding)),
      );
      if (change) {
        rows.unshift(describeChange(change, toggler()));
      }
      const dom = element('div', { class: 'wb-tooltip' }, ...rows);
      return rows.length ? { pos: position, create: () => ({ dom }) } : null;
    },
    {
      hideOnChange: true,
      hideOn: ({ startState, state }, { pos }) => gist(startState, pos) !== gist(state, pos),
    },
  );
}

export function marking(side: Side, toggler: () => Toggle | undefined): Extension {
  return [marks, matches, signs(side), explanations(toggler)];
}
