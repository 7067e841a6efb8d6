/** Ties the editor, the side panel and the notebook view into JupyterLab and Notebook. */

import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from '@jupyterlab/application';
import { ICommandPalette, showErrorMessage, WidgetTracker } from '@jupyterlab/apputils';
import { IEditorExtensionRegistry } from '@jupyterlab/codemirror';
import { PathExt } from '@jupyterlab/coreutils';
import { ABCWidgetFactory, type DocumentRegistry, DocumentWidget } from '@jupyterlab/docregistry';
import { ISearchProviderRegistry } from '@jupyterlab/documentsearch';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { ILauncher } from '@jupyterlab/launcher';
import { IMainMenu } from '@jupyterlab/mainmenu';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { IDefaultDrive, type Contents } from '@jupyterlab/services';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStateDB } from '@jupyterlab/statedb';
import { notebookIcon, textEditorIcon } from '@jupyterlab/ui-components';
import type { Widget } from '@lumino/widgets';
import { messageOf } from './dom';
import { addEditorCommands, EDITOR_COMMANDS, type PortDocument } from './editor/commands';
import { CONTENT_PROVIDER, SourceProvider } from './editor/contents';
import { PortEditor } from './editor/editor';
import { PortSearch } from './editor/search';
import { FACTORY, Workspace } from './editor/workspace';
import { portIcon } from './icon';
import { cellHighlighting } from './notebook/cells';
import { rendererFactory } from './notebook/renderer';
import { Sidebar } from './panel/sidebar';
import { Server } from './server';
import { STARTER } from './starter';

const PLUGIN = 'jupyterlab-workbench:plugin';
const CATEGORY = 'GPU Porting';
const CUDA_SUFFIXES = ['.cu', '.cuh'];
const HOST_SUFFIXES = ['.c', '.cc', '.cpp', '.cxx', '.h', '.hh', '.hpp', '.hxx', '.inl'];

class EditorFactory extends ABCWidgetFactory<PortDocument> {
  constructor(
    private readonly server: Server,
    private readonly workspace: Workspace,
  ) {
    super({
      name: FACTORY,
      fileTypes: ['cuda', 'cuda-host'],
      defaultFor: ['cuda'],
      contentProviderId: CONTENT_PROVIDER,
    });
  }

  protected createNewWidget(context: DocumentRegistry.Context): PortDocument {
    const content = new PortEditor(context, this.server, this.workspace);
    const widget = new DocumentWidget({ context, content });
    widget.addClass('wb-document');
    widget.title.icon = portIcon;
    return widget;
  }
}

function addFileTypes({ docRegistry }: JupyterFrontEnd): void {
  const shared = { mimeTypes: ['text/x-c++src'], icon: portIcon };
  docRegistry.addFileType({
    name: 'cuda',
    displayName: 'CUDA',
    extensions: CUDA_SUFFIXES,
    ...shared,
  });
  const { mimeTypes } = shared;
  docRegistry.addFileType({
    name: 'cuda-host',
    displayName: 'C or C++',
    extensions: HOST_SUFFIXES,
    mimeTypes,
    icon: textEditorIcon,
  });
  docRegistry.addFileType({ name: 'hip', displayName: 'HIP', extensions: ['.hip'], ...shared });
}

/** The commands that need no open editor. */
function addStartCommands(
  app: JupyterFrontEnd,
  server: Server,
  browser: IDefaultFileBrowser | null,
) {
  const { commands, serviceManager } = app;
  const open = (path: string, factory?: string) =>
    commands.execute('docmanager:open', { path, factory });
  const folderOf = ({ cwd }: { cwd?: unknown }) =>
    typeof cwd === 'string' ? cwd : (browser?.model.path ?? '');
  const selected = () =>
    [...(browser?.selectedItems() ?? [])].filter(({ path }) =>
      [...CUDA_SUFFIXES, ...HOST_SUFFIXES].includes(PathExt.extname(path)),
    );
  const report = (error: unknown) => showErrorMessage(CATEGORY, messageOf(error));

  const create = async (folder: string) => {
    const { contents } = serviceManager;
    const { path } = await contents.newUntitled({ path: folder, type: 'file', ext: '.cu' });
    await contents.save(path, { type: 'file', format: 'text', content: STARTER });
    await open(path, FACTORY);
  };
  const startCourse = async (folder: string) => {
    const { name } = await server.ask('course', { path: folder });
    await open(PathExt.join(folder, name));
  };

  commands.addCommand('workbench:new', {
    label: args => (args.isLauncher ? 'CUDA File' : 'New CUDA File'),
    caption: 'Start a CUDA file, with its HIP port beside it',
    icon: portIcon,
    execute: args => create(folderOf(args)).catch(report),
  });
  commands.addCommand('workbench:course', {
    label: 'Porting Course',
    caption: 'Copy the lessons here, and open the first',
    icon: notebookIcon,
    execute: args => startCourse(folderOf(args)).catch(report),
  });
  commands.addCommand('workbench:open', {
    label: 'Port to HIP',
    icon: portIcon,
    isVisible: () => selected().length > 0,
    execute: () => Promise.all(selected().map(({ path }) => open(path, FACTORY))),
  });
}

function addSidebar(
  app: JupyterFrontEnd,
  server: Server,
  workspace: Workspace,
  browser: IDefaultFileBrowser,
): Sidebar {
  const folder = () => browser.model.path;
  const sidebar = new Sidebar(server, workspace, folder, tab => app.shell.add(tab, 'main'));
  app.shell.add(sidebar, 'left', { rank: 300 });
  browser.model.pathChanged.connect(() => void sidebar.refresh());
  return sidebar;
}

/** Make the Edit menu's Undo, Redo and Find work in the editor. */
function joinEditMenu(
  tracker: WidgetTracker<PortDocument>,
  menu: IMainMenu | null,
  search: ISearchProviderRegistry | null,
): void {
  const isEnabled = (widget: Widget): widget is PortDocument => tracker.has(widget);
  menu?.editMenu.undoers.undo.add({ id: 'workbench:undo', isEnabled });
  menu?.editMenu.undoers.redo.add({ id: 'workbench:redo', isEnabled });
  search?.add(PLUGIN, {
    isApplicable: isEnabled,
    createNew: widget => new PortSearch(widget as PortDocument),
  });
}

/** A file's program arguments are kept with the layout, and outlive its tab. */
async function rememberArguments(editor: PortEditor, state: IStateDB): Promise<void> {
  const box = editor.argumentsBox;
  const key = () => `workbench-arguments:${editor.path}`;
  box.addEventListener('input', () => {
    void (box.value ? state.save(key(), box.value) : state.remove(key()));
  });
  const saved = await state.fetch(key());
  box.value ||= typeof saved === 'string' ? saved : '';
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN,
  description: 'CUDA and HIP side by side.',
  autoStart: true,
  requires: [IDefaultDrive, IRenderMimeRegistry, ISettingRegistry],
  optional: [
    ILayoutRestorer,
    ICommandPalette,
    ILauncher,
    IDefaultFileBrowser,
    IStateDB,
    IMainMenu,
    ISearchProviderRegistry,
    IEditorExtensionRegistry,
  ],
  activate(
    app: JupyterFrontEnd,
    drive: Contents.IDrive,
    renderers: IRenderMimeRegistry,
    settingRegistry: ISettingRegistry,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    launcher: ILauncher | null,
    browser: IDefaultFileBrowser | null,
    state: IStateDB | null,
    menu: IMainMenu | null,
    search: ISearchProviderRegistry | null,
    editorExtensions: IEditorExtensionRegistry | null,
  ): void {
    const { serverSettings } = app.serviceManager;
    const server = new Server(serverSettings);
    const provider = new SourceProvider({ apiEndpoint: 'api/contents', serverSettings }, server);
    drive.contentProviderRegistry?.register(CONTENT_PROVIDER, provider);

    let settings: ISettingRegistry.ISettings | undefined;
    const loaded = settingRegistry.load(PLUGIN).then(result => (settings = result));
    const folds = () => settings?.composite.foldUnchanged !== false;
    renderers.addFactory(rendererFactory(folds));
    editorExtensions?.addExtension(cellHighlighting);

    const tracker = new WidgetTracker<PortDocument>({ namespace: 'workbench' });
    const workspace = new Workspace(app, server);
    const sidebar = browser && addSidebar(app, server, workspace, browser);
    const factory = new EditorFactory(server, workspace);
    factory.widgetCreated.connect((_, widget) => {
      const { content, context } = widget;
      void tracker.add(widget);
      context.pathChanged.connect(() => void tracker.save(widget));
      if (state) {
        void rememberArguments(content, state);
      }
      void loaded.then(({ composite }) => {
        content.view.setFolded(folds());
        if (composite.showAssembly) {
          content.toggleAssembly();
        }
      });
    });
    addFileTypes(app);
    app.docRegistry.addWidgetFactory(factory);
    addEditorCommands(app, tracker);
    joinEditMenu(tracker, menu, search);
    addStartCommands(app, server, browser);

    if (sidebar) {
      restorer?.add(sidebar, sidebar.id);
    }
    void restorer?.restore(tracker, {
      command: 'docmanager:open',
      args: widget => ({ path: widget.context.path, factory: FACTORY }),
      name: widget => widget.context.path,
    });
    for (const command of ['workbench:new', 'workbench:course', ...EDITOR_COMMANDS]) {
      palette?.addItem({ command, category: CATEGORY });
    }
    launcher?.add({ command: 'workbench:new', category: CATEGORY, args: { isLauncher: true } });
    launcher?.add({ command: 'workbench:course', category: CATEGORY });
  },
};

export default plugin;
