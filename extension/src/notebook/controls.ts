import type { ISessionContext } from '@jupyterlab/apputils';
import type { Kernel } from '@jupyterlab/services';
import type { Widget } from '@lumino/widgets';
import { element } from '../dom';
import type { Controls } from '../protocol';
import { chip, group } from '../view/chips';

const TARGET = 'workbench.widget';
const OFFLINE = 'This is how the port last looked. Run the cell again to switch rules and targets.';

/** A widget's check boxes. They find their widget in the kernel again after a reload. */
export class WidgetControls {
  readonly node = element('div', { class: 'wb-options' });
  private readonly boxes = element('fieldset');
  private readonly notice = element('div', { class: 'wb-quiet', role: 'note' });
  private comm: Kernel.IComm | null = null;
  private controls: Controls | null = null;
  private isOpen = false;

  constructor(private readonly received: (bundle: Record<string, unknown>) => void) {
    this.node.append(this.boxes, this.notice);
    this.node.hidden = true;
  }

  dispose(): void {
    if (this.comm && !this.comm.isDisposed) {
      this.comm.close();
    }
  }

  show(controls: Controls): void {
    this.controls = controls;
    const chips = (kind: 'targets' | 'rules', relevant: boolean) =>
      controls[kind]
        .filter(box => box.relevant === relevant)
        .map(({ name, summary, on }) => chip(name, summary, on, to => this.set(kind, name, to)));
    const title = element('summary', {}, 'Other targets, and rules that do not touch this file');
    const rest = element(
      'details',
      {},
      title,
      group('Targets', chips('targets', false)),
      group('Rules', chips('rules', false)),
    );
    rest.open = this.boxes.querySelector('details')?.open ?? false;
    const focused = this.boxes.querySelector(':focus')?.parentElement?.textContent;
    const rows = [group('Targets', chips('targets', true)), group('Rules', chips('rules', true))];
    this.boxes.replaceChildren(...rows, rest);
    [...this.boxes.querySelectorAll('label')]
      .find(one => one.textContent === focused)
      ?.control?.focus();
    this.node.hidden = false;
    if (!this.boxes.disabled) {
      this.notice.textContent = controls.error && `✖ ${controls.error}`;
    }
  }

  /** Through the kernel of the notebook or console that holds `output`. */
  async connect(output: Widget): Promise<void> {
    if (this.isOpen || !this.controls) {
      return;
    }
    this.isOpen = true;
    let holder: (Widget & { sessionContext?: ISessionContext }) | null = output;
    while (holder && !holder.sessionContext) {
      holder = holder.parent;
    }
    const context = holder?.sessionContext;
    await context?.ready;
    const kernel = context?.session?.kernel;
    if (!kernel?.handleComms) {
      this.goOffline();
      return;
    }
    context?.kernelChanged.connect(() => this.goOffline(), output);
    kernel.statusChanged.connect((_, status) => {
      if (/restarting|dead/.test(status)) {
        this.goOffline();
      }
    }, output);
    this.comm = kernel.createComm(TARGET);
    this.comm.onClose = () => this.goOffline();
    this.comm.onMsg = ({ content }) => this.received(content.data);
    this.comm.open({ id: this.controls.id });
  }

  private goOffline(): void {
    this.comm = null;
    this.boxes.disabled = true;
    this.notice.textContent = OFFLINE;
  }

  private set(kind: string, name: string, on: boolean): boolean {
    this.comm?.send({ kind, name, on });
    // After a reload, the kernel can no longer update the outputs that hold its verdicts.
    for (const verdict of document.getElementsByClassName(`wb-of-${this.controls?.id}`)) {
      verdict.classList.add('wb-outdated');
    }
    return this.comm ? on : !on;
  }
}
