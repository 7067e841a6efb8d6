/** Folds over unchanged lines, in pairs. Findings and rejected changes stay in sight. */

import { type MergeView, mergeViewSiblings } from '@codemirror/merge';
import { type Range, StateEffect, StateField } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';
import { button } from '../dom';

const MARGIN = 3;
const FEWEST_LINES = 6;

const setFolds = StateEffect.define<DecorationSet>();

export const folding = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (value, transaction) =>
    transaction.effects.find(effect => effect.is(setFolds))?.value ??
    value.map(transaction.changes),
  provide: field => EditorView.decorations.from(field),
});

/** One object serves both sides, which pairs the two folds. */
class Fold extends WidgetType {
  constructor(private readonly lines: number) {
    super();
  }

  override get estimatedHeight(): number {
    return 22;
  }

  toDOM(view: EditorView): HTMLElement {
    const unfold = () => remove(mergeViewSiblings(view)!, new Set([this]));
    return button('wb-fold', unfold, `⋯ ${this.lines} unchanged lines`);
  }
}

function foldOf(decoration: Decoration): Fold {
  return (decoration.spec as { widget: Fold }).widget;
}

function remove({ a, b }: { a: EditorView; b: EditorView }, folds: Set<Fold>): void {
  for (const view of folds.size ? [a, b] : []) {
    const filter = (_from: number, _to: number, fold: Decoration) => !folds.has(foldOf(fold));
    view.dispatch({ effects: setFolds.of(view.state.field(folding).update({ filter })) });
  }
}

/** Open the folds that touch `ranges` of `view`, on both sides. */
export function unfold(merge: MergeView, view: EditorView, ranges: [number, number][]): void {
  const touched = new Set<Fold>();
  for (const [from, to] of ranges) {
    view.state.field(folding).between(from, to, (_f, _t, fold) => void touched.add(foldOf(fold)));
  }
  remove(merge, touched);
}

export function unfoldAll(merge: MergeView): void {
  for (const view of [merge.a, merge.b]) {
    view.dispatch({ effects: setFolds.of(Decoration.none) });
  }
}

/** Fold what lies between the chunks, except around the source positions in `keep`. */
export function foldUnchanged(merge: MergeView, keep: number[]): void {
  const docs = [merge.a.state.doc, merge.b.state.doc];
  const lineAt = (side: number, at: number) =>
    at > docs[side].length ? docs[side].lines + 1 : docs[side].lineAt(at).number;
  const kept = keep.map(at => lineAt(0, at)).sort((x, y) => x - y);
  const folds: Range<Decoration>[][] = [[], []];

  const add = (first: number, last: number, shift: number) => {
    if (last - first + 1 >= FEWEST_LINES) {
      const fold = Decoration.replace({ widget: new Fold(last - first + 1), block: true });
      [0, shift].forEach((by, side) => {
        const doc = docs[side];
        folds[side].push(fold.range(doc.line(first + by).from, doc.line(last + by).to));
      });
    }
  };

  let [first, shift, next] = [1, 0, 0];
  for (const chunk of merge.chunks.length ? [...merge.chunks, null] : []) {
    const end = chunk ? lineAt(0, chunk.fromA) : docs[0].lines + 1;
    for (; kept[next] < end; next++) {
      add(first, kept[next] - MARGIN - 1, shift);
      first = Math.max(first, kept[next] + MARGIN + 1);
    }
    add(first, chunk ? end - MARGIN - 1 : end - 1, shift);
    if (chunk) {
      first = lineAt(0, chunk.toA) + MARGIN;
      shift = lineAt(1, chunk.toB) - lineAt(0, chunk.toA);
    }
  }
  merge.a.dispatch({ effects: setFolds.of(Decoration.set(folds[0])) });
  merge.b.dispatch({ effects: setFolds.of(Decoration.set(folds[1])) });
}
