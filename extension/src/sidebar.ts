import { PathExt } from '@jupyterlab/coreutils';
import type { Message } from '@lumino/messaging';
import { Widget } from '@lumino/widgets';
import { button, element, messageOf } from './dom';
import { portIcon } from './icon';
import type { Server } from './server';

/** The CUDA files below the file browser's folder, with their state, and what this machine has. */
export class Sidebar extends Widget {
  private readonly files = element('div', { class: 'wb-files' });
  private readonly machine = element('dl', { class: 'wb-machine' });
  private latest = 0;

  constructor(
    private readonly server: Server,
    private readonly folder: () => string,
    private readonly open: (path: string) => void,
  ) {
    super();
    this.id = 'workbench-sidebar';
    this.title.icon = portIcon;
    this.title.caption = 'GPU Porting';
    this.addClass('wb-sidebar');
    const refresh = button('wb-link', () => this.refresh(), 'Refresh');
    this.node.append(
      element('h2', {}, 'CUDA files', refresh),
      this.files,
      element('h2', {}, 'This machine'),
      this.machine,
    );
  }

  refresh(): void {
    if (this.isVisible) {
      const request = ++this.latest;
      const fill = async (node: HTMLElement, content: Promise<(Node | string)[]>) => {
        const children = await content.catch(error => [messageOf(error)]);
        if (request === this.latest) {
          node.replaceChildren(...children);
        }
      };
      void fill(this.files, this.listFiles());
      void fill(this.machine, this.describeMachine());
    }
  }

  protected override onAfterShow(message: Message): void {
    super.onAfterShow(message);
    this.refresh();
  }

  private async listFiles(): Promise<HTMLElement[]> {
    const folder = this.folder();
    const { files, truncated } = await this.server.ask('project', { path: folder });
    const rows = files.flatMap(({ path, state }, index) => {
      const inner = PathExt.dirname(path);
      const row = button(
        'wb-file',
        () => this.open(PathExt.join(folder, path)),
        element('span', {}, PathExt.basename(path)),
        element('span', { class: 'wb-quiet' }, state),
      );
      const isFirst = inner !== PathExt.dirname(files[index - 1]?.path ?? '');
      return isFirst ? [element('h3', {}, `${inner}/`), row] : [row];
    });
    const note = truncated ? 'There may be more: go to a smaller folder.' : 'None in this folder.';
    return truncated || !rows.length ? [...rows, element('p', { class: 'wb-quiet' }, note)] : rows;
  }

  private async describeMachine(): Promise<HTMLElement[]> {
    const facts = await this.server.ask('machine', { path: '' });
    return facts.flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]);
  }
}
