import { defaultKeymap } from '@codemirror/commands';
import { MergeView } from '@codemirror/merge';
import { Annotation, type ChangeSet, EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, tooltips, type ViewUpdate } from '@codemirror/view';
import { jupyterTheme } from '@jupyterlab/codemirror';
import { Signal } from '@lumino/signaling';
import { count, element } from '../dom';
import type { Change, Finding, Heat, Side, View } from '../protocol';
import { Alignment, spacing } from './alignment';
import { diffLines, patch } from './diff';
import { folding, foldUnchanged, unfold, unfoldAll } from './folds';
import { drawHeat, heating } from './heat';
import { gpuLanguage } from './language';
import { changeAt, describeChange, lineOf, marking, markUp, type Toggle } from './marks';

/** What the editor adds to the view. Without it, both sides are read-only. */
export interface Editing {
  typed(side: Side, text: string, changes: ChangeSet): void;
  isLocked(): boolean;
  toggle(change: Change): void;
  selected(): void;
}

const SIDES = ['source', 'output'] as const;
const notTyped = Annotation.define<true>();

function rewriting(state: EditorState, text: string) {
  const before = state.doc.toString();
  const changes = before === text ? [] : patch(before, text);
  return state.update({ changes, annotations: notTyped.of(true) });
}

/** A source and its port, aligned. The editor and the notebook's output are both this. */
export class SideBySide {
  readonly node: HTMLElement;
  readonly textChanged = new Signal<this, void>(this);
  private readonly merge: MergeView;
  private readonly alignment: Alignment;
  private readonly titles = {
    source: element('div', {}, '…'),
    output: element('div', {}, 'Converting…'),
  };
  private readonly status = element('div', { class: 'wb-status', 'aria-live': 'polite' });
  private changes: Change[] = [];
  private findings: Finding[] = [];
  private active: Side = 'source';
  private visited = false;
  private folded = false;
  private shown = false;
  private takesChoices = false;

  constructor(private readonly editing?: Editing) {
    this.merge = new MergeView({
      a: { extensions: this.extensions('source') },
      b: { extensions: this.extensions('output') },
      diffConfig: { override: diffLines },
      highlightChanges: false,
      gutter: false,
    });
    this.alignment = new Alignment(this.merge);
    const titles = element('div', { class: 'wb-titles' }, this.titles.source, this.titles.output);
    this.node = element('div', { class: 'wb-view' }, titles, this.merge.dom, this.status);
  }

  dispose(): void {
    this.merge.destroy();
  }

  focus(): void {
    this.pane(this.active).focus();
  }

  switchSide(): void {
    this.pane(this.active === 'source' ? 'output' : 'source').focus();
  }

  get panes(): EditorView[] {
    return this.merge.b.dom.offsetParent ? [this.merge.a, this.merge.b] : [this.merge.a];
  }

  get activePane(): EditorView {
    return this.pane(this.active);
  }

  /** With null for `findings`, those that are drawn stay. */
  show(view: View, findings: Finding[] | null = view.findings): void {
    this.takesChoices = view.takesChoices;
    this.changes = view.changes;
    this.findings = findings ?? this.findings;
    for (const side of SIDES) {
      this.titles[side].textContent = view.titles[side];
      const pane = this.pane(side);
      const step = rewriting(pane.state, view[side]);
      pane.dispatch([step, markUp(step.state, side, view.changes, findings)]); // Drawn once.
    }
    if (this.shown) {
      // Folding again would move the text under the user's hands.
      const ranges = this.landmarks().map((at): [number, number] => [at, at]);
      unfold(this.merge, this.merge.a, ranges);
    } else {
      this.shown = true;
      this.setFolded(this.folded);
    }
    this.explain();
  }

  /** After undo. The cursor goes to where the text changes. */
  restore(view: View | undefined, source: string, output: string | undefined): void {
    const texts = { source, output: output ?? this.merge.b.state.doc.toString() };
    const changes = SIDES.map(side => patch(this.pane(side).state.doc.toString(), texts[side]));
    const side = changes[0].length ? 'source' : 'output';
    const first = changes.flat().at(0);
    if (view) {
      this.show(view, null);
    }
    SIDES.forEach(one => this.setText(one, texts[one]));
    if (first) {
      this.goTo(side, first.from + first.insert.length);
    }
  }

  setText(side: Side, text: string): void {
    const pane = this.pane(side);
    const step = rewriting(pane.state, text);
    if (step.docChanged) {
      pane.dispatch(step);
    }
  }

  /** It opens the folds over the lines that it marks. */
  showHeat(marks: Heat[]): void {
    SIDES.forEach(side => drawHeat(this.pane(side), side, marks));
    const { doc } = this.merge.a.state;
    const starts = marks
      .filter(({ line }) => line <= doc.lines)
      .map(({ line }) => doc.line(line).from);
    unfold(
      this.merge,
      this.merge.a,
      starts.map(at => [at, at]),
    );
  }

  /** Change the source as typing would, and put the cursor at the first change. */
  retype(source: string): void {
    const changes = patch(this.merge.a.state.doc.toString(), source);
    this.merge.a.dispatch({ changes });
    this.goTo('source', changes.at(0)?.from ?? 0);
  }

  get isFolded(): boolean {
    return this.folded;
  }

  setFolded(folded: boolean): void {
    this.folded = folded;
    if (folded && this.shown) {
      foldUnchanged(this.merge, this.landmarks());
    } else {
      unfoldAll(this.merge);
    }
  }

  /** The change at the cursor. */
  get change(): Change | undefined {
    const { state } = this.pane(this.active);
    const { head } = state.selection.main;
    return changeAt(state, head) ?? this.changes.find(change => change[this.active][0] === head);
  }

  /** What rejects or accepts a change, where that can be done. */
  get toggler(): Toggle | undefined {
    const { editing } = this;
    return editing && this.takesChoices ? change => editing.toggle(change) : undefined;
  }

  /** The first and last of the port's lines that the selection, on either side, stands for. */
  get selectedOutputLines(): [number, number] {
    const { from, to } = this.pane(this.active).state.selection.main;
    const { doc } = this.merge.b.state;
    const [first, last] = [from, to].map(at => {
      const position = this.active === 'source' ? this.outputPosition(at) : at;
      return doc.lineAt(Math.min(position, doc.length)).number;
    });
    return [first, last];
  }

  stepToChange(direction: 1 | -1): void {
    const { head } = this.pane(this.active).state.selection.main;
    const starts = this.changes.map(change => change[this.active][0]);
    const next =
      direction > 0
        ? (starts.find(at => at > head) ?? starts.at(0))
        : (starts.findLast(at => at < head) ?? starts.at(-1));
    if (next !== undefined) {
      this.goTo(this.active, next);
    } else {
      this.say('There is no change to go to.');
    }
  }

  goToFinding(finding: Finding): void {
    const side = [this.active, ...SIDES].find(one => lineOf(finding, one) !== null) ?? 'source';
    this.goToLine(side, lineOf(finding, side) ?? finding.line);
  }

  goToLine(side: Side, line: number): void {
    const { doc } = this.pane(side).state;
    this.goTo(side, doc.line(Math.max(1, Math.min(line, doc.lines))).from);
  }

  /** Select a range and bring it into sight, but leave the focus where it is. */
  reveal(pane: EditorView, anchor: number, head = anchor): void {
    unfold(this.merge, pane, [[anchor, head]]);
    const effects = EditorView.scrollIntoView(anchor, { yMargin: 60 });
    pane.dispatch({ selection: { anchor, head }, effects });
  }

  /** Below the text, until the cursor moves. */
  say(text: string): void {
    this.status.replaceChildren(text);
  }

  private pane(side: Side): EditorView {
    return side === 'source' ? this.merge.a : this.merge.b;
  }

  private goTo(side: Side, position: number): void {
    const pane = this.pane(side);
    pane.focus();
    this.reveal(pane, Math.min(position, pane.state.doc.length));
  }

  private outputPosition(at: number): number {
    const change = this.changes.findLast(({ source }) => source[0] <= at);
    if (!change) {
      return at;
    }
    return at < change.source[1] ? change.output[0] : change.output[1] + at - change.source[1];
  }

  /** The source positions that no fold may hide. */
  private landmarks(): number[] {
    const { doc } = this.merge.a.state;
    const lines = this.findings.flatMap(finding => lineOf(finding, 'source') ?? []);
    return [
      ...this.changes.map(change => change.source[0]),
      ...lines.filter(line => line >= 1 && line <= doc.lines).map(line => doc.line(line).from),
    ];
  }

  /** Say below the text what the hover says, for the keyboard and for screen readers. */
  private explain(): void {
    const change = this.visited ? this.change : undefined;
    const applied = this.changes.filter(({ state }) => state !== 'rejected');
    const { size } = new Set(applied.map(({ id }) => id));
    const summary = size
      ? `${count(size, 'change')}. Point at one for its rule and reason.`
      : 'No changes.';
    this.status.replaceChildren(
      change ? describeChange(change, this.toggler) : this.shown ? summary : '',
    );
  }

  private updated(side: Side, update: ViewUpdate): void {
    if (update.view.hasFocus) {
      this.active = side;
      this.visited = true;
    }
    if (update.geometryChanged) {
      this.alignment.schedule();
    }
    if (update.docChanged && !update.transactions.some(step => step.annotation(notTyped))) {
      this.editing?.typed(side, update.state.doc.toString(), update.changes);
    }
    if (update.docChanged) {
      this.textChanged.emit();
    }
    if (update.selectionSet || (update.focusChanged && update.view.hasFocus)) {
      const { head } = update.state.selection.main;
      // A search can put the cursor inside a fold. No dispatch may start during an update.
      queueMicrotask(() => unfold(this.merge, update.view, [[head, head]]));
      this.explain();
      this.editing?.selected();
    }
  }

  private extensions(side: Side): Extension {
    const { editing } = this;
    // Ctrl+Enter is left to the Run command.
    const keys = defaultKeymap.filter(({ key }) => key !== 'Mod-Enter');
    return [
      jupyterTheme,
      gpuLanguage,
      lineNumbers(),
      heating,
      EditorView.lineWrapping,
      marking(side, () => this.toggler),
      EditorState.changeFilter.of(
        step =>
          Boolean(step.annotation(notTyped)) ||
          ((side === 'source' || this.takesChoices) && !editing?.isLocked()),
      ),
      folding,
      spacing,
      keymap.of(keys),
      tooltips({ parent: document.body }),
      EditorState.lineSeparator.of('\n'),
      EditorView.clipboardInputFilter.of(text => text.replace(/\r\n?/g, '\n')),
      EditorState.readOnly.of(!editing),
      EditorView.contentAttributes.of({ 'aria-label': side === 'source' ? 'Source' : 'Port' }),
      EditorView.updateListener.of(update => this.updated(side, update)),
    ];
  }
}
