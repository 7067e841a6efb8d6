import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MergeView } from '@codemirror/merge';
import { search, searchKeymap } from '@codemirror/search';
import { Annotation, EditorState, type Extension, Transaction } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, tooltips, type ViewUpdate } from '@codemirror/view';
import { jupyterTheme } from '@jupyterlab/codemirror';
import { count, element } from '../dom';
import type { Change, Finding, Side, View } from '../protocol';
import { diffLines, patch } from './diff';
import { folding, foldUnchanged, unfold, unfoldAll } from './folds';
import { gpuLanguage } from './language';
import { changeAt, describeChange, drawMarks, lineOf, marking, type Toggle } from './marks';

/** What the editor adds to the view. Without it, both sides are read-only. */
export interface Editing {
  typed(side: Side, text: string): void;
  toggle(change: Change): void;
  selected(): void;
}

const SIDES = ['source', 'output'] as const;
const notTyped = Annotation.define<true>();

/** A source and its port, aligned. The editor and the notebook's output are both this. */
export class SideBySide {
  readonly node: HTMLElement;
  private readonly merge: MergeView;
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

  show(view: View, findings = view.findings): void {
    this.takesChoices = view.takesChoices;
    this.changes = view.changes;
    this.findings = findings;
    for (const side of SIDES) {
      this.titles[side].textContent = view.titles[side];
      this.setText(side, view[side]);
      drawMarks(this.pane(side), side, view.changes, findings);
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

  setText(side: Side, text: string): void {
    const pane = this.pane(side);
    const before = pane.state.doc.toString();
    if (before !== text) {
      const annotations = [notTyped.of(true), Transaction.addToHistory.of(false)];
      pane.dispatch({ changes: patch(before, text), annotations });
    }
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
    const side = lineOf(finding, this.active) === null ? 'source' : this.active;
    const { doc } = this.pane(side).state;
    const line = lineOf(finding, side);
    if (line !== null) {
      this.goTo(side, doc.line(Math.max(1, Math.min(line, doc.lines))).from);
    }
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
    const anchor = Math.min(position, pane.state.doc.length);
    unfold(this.merge, pane, [[anchor, anchor]]);
    pane.focus();
    const effects = EditorView.scrollIntoView(anchor, { yMargin: 60 });
    pane.dispatch({ selection: { anchor }, effects });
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
    if (update.geometryChanged && !update.docChanged) {
      // When lines wrap anew, the merge view aligns after the first side has changed, but not after
      // the second. Reconfiguring makes it measure again.
      queueMicrotask(() => this.merge.reconfigure({}));
    }
    if (update.docChanged && !update.transactions.some(step => step.annotation(notTyped))) {
      this.editing?.typed(side, update.state.doc.toString());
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
    const keys = [...defaultKeymap.filter(({ key }) => key !== 'Mod-Enter'), ...searchKeymap];
    return [
      jupyterTheme,
      gpuLanguage,
      lineNumbers(),
      EditorView.lineWrapping,
      marking(side, () => this.toggler),
      EditorState.changeFilter.of(
        step => side === 'source' || this.takesChoices || Boolean(step.annotation(notTyped)),
      ),
      folding,
      search({ top: true }),
      history(),
      keymap.of([...keys, ...historyKeymap]),
      tooltips({ parent: document.body }),
      EditorState.lineSeparator.of('\n'),
      EditorView.clipboardInputFilter.of(text => text.replace(/\r\n?/g, '\n')),
      EditorState.readOnly.of(!editing),
      EditorView.contentAttributes.of({ 'aria-label': side === 'source' ? 'Source' : 'Port' }),
      EditorView.updateListener.of(update => this.updated(side, update)),
    ];
  }
}
