import type { JupyterFrontEnd } from '@jupyterlab/application';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';
import type { Finding } from '../protocol';
import type { PortDocument } from './commands';
import type { PortEditor } from './editor';

export const FACTORY = 'CUDA Port Editor';

/** The other open files, for an editor whose program has several. */
export class Workspace {
  /** The file at this path, or its port, has changed. */
  readonly changed = new Signal<this, string>(this);
  readonly editors = new Set<PortEditor>();

  constructor(private readonly app: JupyterFrontEnd) {
    app.serviceManager.contents.fileChanged.connect((_, { type, newValue }) => {
      const path = newValue?.path;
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
    const { commands, docRegistry } = this.app;
    const isSource = docRegistry.preferredWidgetFactories(path).some(one => one.name === FACTORY);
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
}
