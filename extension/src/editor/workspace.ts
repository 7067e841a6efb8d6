import type { JupyterFrontEnd } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';
import { messageOf } from '../dom';
import type { Finding } from '../protocol';
import type { PortDocument } from './commands';
import type { PortEditor } from './editor';

export const FACTORY = 'CUDA Port Editor';
const CHOICES = '.choices.json';

/** The other open files, for an editor whose program has several. */
export class Workspace {
  /** The file at this path, or its port, has changed. */
  readonly changed = new Signal<this, string>(this);
  readonly editors = new Set<PortEditor>();

  constructor(private readonly app: JupyterFrontEnd) {
    app.serviceManager.contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
      const path = newValue?.path;
      if (type === 'rename' && path && oldValue?.path && this.isSource(path)) {
        this.moveChoices(oldValue.path, path).catch(error =>
          showErrorMessage(`The choices for ${path} were left behind`, messageOf(error)),
        );
      }
      if (type === 'save' && path && ![...this.editors].some(editor => editor.path === path)) {
        this.changed.emit(path);
      }
    });
  }

  /** Save the edited text files below `folder`, since a build reads them from disk. */
  async saveBelow(folder: string): Promise<void> {
    for (const widget of [...this.app.shell.widgets('main')]) {
      const { context, content } = widget as PortDocument;
      if (
        widget instanceof DocumentWidget &&
        context.model.dirty &&
        context.contentsModel?.type === 'file' &&
        (folder === '.' || context.localPath.startsWith(`${folder}/`))
      ) {
        await (this.editors.has(content) ? content.save() : context.save());
      }
    }
  }

  /** Sources open beside their ports, and build files as plain text. */
  async open(path: string, finding?: Finding): Promise<void> {
    const { commands } = this.app;
    const isSource = this.isSource(path);
    const factory = isSource ? FACTORY : 'Editor';
    const widget = (await commands.execute('docmanager:open', { path, factory })) as
      PortDocument | undefined;
    await widget?.revealed; // Notebook 7 opens a browser tab, and gives no widget.
    if (!widget || !finding) {
      return;
    }
    if (isSource) {
      await widget.content.visit(finding);
    } else {
      await commands.execute('fileeditor:go-to-line', { line: finding.line });
    }
  }

  private isSource(path: string): boolean {
    return this.app.docRegistry.preferredWidgetFactories(path).some(one => one.name === FACTORY);
  }

  /** Rejected changes and hand edits follow a source that is renamed or moved. */
  private async moveChoices(from: string, to: string): Promise<void> {
    const { contents } = this.app.serviceManager;
    if (await contents.get(from + CHOICES, { content: false }).catch(() => null)) {
      await contents.rename(from + CHOICES, to + CHOICES);
    }
  }
}
