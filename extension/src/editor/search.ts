import type { EditorView } from '@codemirror/view';
import {
  GenericSearchProvider,
  type IReplaceOptions,
  type ISearchMatch,
  SearchProvider,
} from '@jupyterlab/documentsearch';
import { drawMatches } from '../view/marks';
import type { PortDocument } from './commands';

interface Match extends ISearchMatch {
  pane: EditorView;
}

/** Lab's Find and Replace, over the source and then the port. */
export class PortSearch extends SearchProvider<PortDocument> {
  readonly isReadOnly = false;
  private query: RegExp | null = null;
  private matches: Match[] = [];
  private current: number | null = null;

  constructor(widget: PortDocument) {
    super(widget);
    widget.content.view.textChanged.connect(() => queueMicrotask(() => this.find()), this);
  }

  override get matchesCount(): number {
    return this.matches.length;
  }

  override get currentMatchIndex(): number | null {
    return this.current;
  }

  override getInitialQuery(): string {
    const { state } = this.widget.content.view.activePane;
    return state.sliceDoc(state.selection.main.from, state.selection.main.to);
  }

  async startQuery(query: RegExp): Promise<void> {
    [this.query, this.current] = [query, null];
    this.find();
    await this.highlightNext();
  }

  endQuery(): Promise<void> {
    this.query = null;
    return this.clearHighlight();
  }

  clearHighlight(): Promise<void> {
    this.current = null;
    return Promise.resolve(this.find());
  }

  highlightNext(): Promise<ISearchMatch | undefined> {
    const pane = this.widget.content.view.activePane;
    const { from } = pane.state.selection.main;
    const first = this.matches.findIndex(one => one.pane === pane && one.position >= from);
    return this.select(this.current === null ? Math.max(first, 0) : this.current + 1);
  }

  highlightPrevious(): Promise<ISearchMatch | undefined> {
    return this.select((this.current ?? 0) - 1);
  }

  async replaceCurrentMatch(text: string, _loop?: boolean, options?: IReplaceOptions) {
    const match = this.matches[this.current ?? -1] as Match | undefined;
    if (match) {
      this.replace([match], text, options);
      match.pane.dispatch({ selection: { anchor: match.position + text.length } });
      this.current = null;
    }
    return (await this.highlightNext()) !== undefined;
  }

  /** On one side only. The port follows the source, and needs no hand edit for that. */
  replaceAllMatches(text: string, options?: IReplaceOptions): Promise<boolean> {
    const pane = this.matches.at(this.current ?? 0)?.pane;
    const matches = this.matches.filter(match => match.pane === pane);
    this.replace(matches, text, options);
    return Promise.resolve(matches.length > 0);
  }

  private replace(matches: Match[], replacement: string, options?: IReplaceOptions): void {
    const changes = matches.map(({ position, text }) => {
      const { query } = this;
      const insert =
        options?.regularExpression && query ? text.replace(query, replacement) : replacement;
      const cased = options?.preserveCase && GenericSearchProvider.preserveCase(text, insert);
      return { from: position, to: position + text.length, insert: cased || insert };
    });
    matches.at(0)?.pane.dispatch({ changes });
    this.find();
  }

  private select(index: number): Promise<Match | undefined> {
    const { length } = this.matches;
    this.current = length ? (index + length) % length : null;
    const match = this.matches.at(this.current ?? 0);
    if (match) {
      const { pane, position, text } = match;
      this.widget.content.view.reveal(pane, position, position + text.length);
    }
    this.find();
    return Promise.resolve(match);
  }

  private find(): void {
    const { panes } = this.widget.content.view;
    const pattern = this.query && new RegExp(this.query, this.query.flags.replace('g', '') + 'g');
    this.matches = panes.flatMap(pane =>
      [...(pattern ? pane.state.doc.toString().matchAll(pattern) : [])]
        .filter(found => found[0])
        .map(found => ({ pane, position: found.index, text: found[0] })),
    );
    if (this.current !== null && this.current >= this.matches.length) {
      this.current = null;
    }
    const current = this.matches[this.current ?? -1];
    for (const pane of this.widget.isDisposed ? [] : panes) {
      const own = this.matches.filter(match => match.pane === pane);
      drawMatches(pane, own, current);
    }
    this._stateChanged.emit();
  }
}
