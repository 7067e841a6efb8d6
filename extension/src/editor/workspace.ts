import type { JupyterFrontEnd } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';
import { messageOf } from '../dom';
import type { Finding, Place, Rewrite, Stamped } from '../protocol';
import type { Server } from '../server';

export const FACTORY = 'CUDA Port Editor';
const TICK_MS = 2000;

/** What the workspace asks of a port editor. */
export interface OpenEditor {
  save(): Promise<void>;
  refresh(): Promise<void>;
  visit(place: Place, finding?: Finding): Promise<void>;
  rewrite(rewrite: Rewrite): Promise<void>;
}

/** The open files, for the editors and the side panel, whose work spans several. */
export class Workspace {
  /** Files may have changed: something was edited or saved, or some time has passed. */
  readonly stirred = new Signal<this, void>(this);
  /** Jupyter has written the file at this path. */
  readonly written = new Signal<this, string>(this);
  readonly editors = new Set<OpenEditor>();
  /** Choices that are being saved or moved are in their place by then. */
  settled: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly server: Server,
  ) {
    const { contents } = app.serviceManager;
    // Jupyter's signal for a copy does not name the original.
    const copy = contents.copy.bind(contents);
    contents.copy = async (from, folder) => {
      const made = await copy(from, folder);
      if (made.type === 'file' && this.isSource(from)) {
        const { path } = made;
        this.waitFor(server.ask('copied', { path, from }), `${path} did not get its choices`);
      }
      return made;
    };
    contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
      const [from, path] = [oldValue?.path, newValue?.path];
      if (type === 'rename' && path && from && newValue?.type === 'file' && this.isSource(from)) {
        const moving = server.ask('moved', { path, from });
        this.waitFor(moving, `The choices for ${path} were left behind`);
      }
      if (type === 'save' && path) {
        this.written.emit(path);
      }
      this.stirred.emit();
    });
    setInterval(() => document.hidden || this.stirred.emit(), TICK_MS);
  }

  waitFor(work: Promise<unknown>, failure: string): void {
    const told = work.catch(error => void showErrorMessage(failure, messageOf(error)));
    this.settled = Promise.all([this.settled, told]).then(() => undefined);
  }

  isOpen(path: string): boolean {
    return this.documents().some(({ context }) => context.localPath === path);
  }

  /** For each result, whether a file that it rests on has changed, on disk or in a tab. */
  async outdated(results: Stamped[], except?: string): Promise<boolean[]> {
    const stamps = await this.stamps(results.map(({ inputs }) => inputs));
    const edited = this.documents()
      .filter(({ context }) => context.model.dirty && context.localPath !== except)
      .map(({ context }) => context.localPath);
    return results.map(
      ({ inputs, stamp }, index) =>
        stamp !== stamps[index] || edited.some(path => inputs.some(one => isWithin(path, one))),
    );
  }

  stamps(inputs: string[][]): Promise<string[]> {
    return this.server.ask('stamps', { path: '', inputs });
  }

  /** Save the edited files of a project and of its saved port, since jobs read them from disk. */
  async saveProject(folder: string): Promise<void> {
    for (const { context, content } of this.documents()) {
      const isOwn = [folder, `${folder}-hip`].some(one => isWithin(context.localPath, one));
      if (isOwn && context.model.dirty) {
        await (this.editorOf(content) ?? context).save();
      }
    }
    await this.settled;
  }

  /** A tab that kept its old text would offer to write that over what was merged. */
  portSaved(): void {
    for (const { context, content } of this.documents()) {
      const editor = this.editorOf(content);
      if (editor) {
        void editor.refresh();
      } else if (!context.model.dirty && /-hip\/|\.hip\b/.test(context.localPath)) {
        void context.revert();
      }
    }
    this.stirred.emit();
  }

  /** Sources open beside their ports, and other files as plain text. */
  async open(path: string, line?: number, finding?: Finding): Promise<void> {
    const { commands } = this.app;
    const factory = this.isSource(path) ? FACTORY : 'Editor';
    const widget = (await commands.execute('docmanager:open', { path, factory })) as
      DocumentWidget | undefined;
    await widget?.revealed; // Notebook 7 opens a browser tab, and gives no widget.
    if (widget && line) {
      const editor = this.editorOf(widget.content);
      await (editor?.visit({ path, line }, finding) ??
        commands.execute('fileeditor:go-to-line', { line }));
    }
  }

  /** In the file's editor, where the user can see it and undo it. */
  async rewrite(rewrite: Rewrite): Promise<void> {
    await this.open(rewrite.path);
    const editor = this.documents()
      .filter(({ context }) => context.localPath === rewrite.path)
      .map(({ content }) => this.editorOf(content))
      .find(Boolean);
    if (!editor) {
      throw new Error(`Make the change in ${rewrite.path} by hand: it has no editor on this page.`);
    }
    await editor.rewrite(rewrite);
  }

  private documents(): DocumentWidget[] {
    return [...this.app.shell.widgets('main')]
      .filter(widget => widget instanceof DocumentWidget)
      .filter(({ context }) => context.contentsModel?.type === 'file') as DocumentWidget[];
  }

  private editorOf(content: unknown): OpenEditor | undefined {
    return [...this.editors].find(editor => editor === content);
  }

  private isSource(path: string): boolean {
    return this.app.docRegistry.preferredWidgetFactories(path).some(one => one.name === FACTORY);
  }
}

function isWithin(path: string, folder: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}
