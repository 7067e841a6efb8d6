import { Dialog, Notification, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import { Panel, SplitPanel, Widget } from '@lumino/widgets';
import { count, element, messageOf } from '../dom';
import type { Converted, Finding, Job, View } from '../protocol';
import { Conflict, type Server } from '../server';
import { patch } from '../view/diff';
import { FindingList } from '../view/findings';
import { SideBySide } from '../view/sidebyside';
import { AssemblyPane } from './assembly';
import { OptionsBar } from './options';
import { Results } from './results';
import { Session } from './session';

/** The content of an editor's tab: options, the two texts, assembly, findings and results. */
export class PortEditor extends Panel {
  /** Something that commands show, such as whether a job runs, has changed. */
  readonly stateChanged = new Signal<this, void>(this);
  /** The choices or the port have been written. */
  readonly saved = new Signal<this, void>(this);
  readonly argumentsBox = element('input', {
    class: 'wb-arguments',
    placeholder: 'Program arguments',
    'aria-label': 'Program arguments',
  });

  readonly view = new SideBySide({
    typed: (side, text) => {
      if (side === 'source') {
        this.setSource(text);
      } else {
        this.session?.setOutput(text);
      }
    },
    toggle: change => this.session?.toggle(change),
    selected: () => this.assembly.select(this.view.selectedOutputLines),
  });

  readonly findings = new FindingList(
    finding => this.view.goToFinding(finding),
    id => this.session?.toggle({ id, state: 'manual' }),
  );

  private readonly assembly = new AssemblyPane(signal => {
    const request = { path: this.context.localPath, draft: this.session?.draft };
    return this.server.ask('assembly', request, { signal });
  });

  private readonly texts = split(
    'horizontal',
    [new Widget({ node: this.view.node }), 1],
    [this.assembly, 0],
  );
  private readonly options = new OptionsBar();
  private readonly results = new Results();
  private readonly notice = element('div', { class: 'wb-notice', role: 'alert' });
  private readonly findingsTitle = element('div', { class: 'wb-heading' }, 'Findings');
  private session: Session | null = null;
  private shown: View | null = null;
  /** What the last job found, for as long as the texts are the ones that it saw. */
  private jobFindings: Finding[] = [];
  private job: AbortController | null = null;
  private savingChoices = Promise.resolve(false);

  constructor(
    readonly context: DocumentRegistry.Context,
    private readonly server: Server,
  ) {
    super();
    this.addClass('wb-editor');
    this.assembly.hide();
    const findings = element('div', { class: 'wb-column' }, this.findingsTitle, this.findings.node);
    const below = split('horizontal', [new Widget({ node: findings }), 2], [this.results, 4]);
    this.addWidget(this.options);
    this.addWidget(new Widget({ node: this.notice }));
    this.addWidget(split('vertical', [this.texts, 7], [below, 3]));
    this.start().catch(error => (this.notice.textContent = messageOf(error)));
  }

  override dispose(): void {
    this.cancel();
    this.view.dispose();
    super.dispose();
  }

  get isReady(): boolean {
    return this.shown !== null;
  }

  get isWorking(): boolean {
    return this.job !== null;
  }

  get showsAssembly(): boolean {
    return !this.assembly.isHidden;
  }

  toggleAssembly(): void {
    this.assembly.setHidden(this.showsAssembly);
    this.texts.setRelativeSizes([5, 2]);
    this.assembly.refresh();
  }

  toggleChange(): void {
    const { change } = this.view;
    if (change) {
      this.view.toggler?.(change);
    }
  }

  cancel(): void {
    this.job?.abort();
  }

  /** Save, then run `job` on what is on disk, as the command line would. */
  async work(job: Job): Promise<void> {
    const { signal } = (this.job = new AbortController());
    this.stateChanged.emit();
    try {
      if (await this.saveAll()) {
        await this.runJob(job, signal);
      }
    } catch (error) {
      const text = signal.aborted ? 'Cancelled.' : messageOf(error);
      this.results.write({ stream: 'stderr', text: `${text}\n` });
      this.results.fill(job, signal.aborted ? 'cancelled' : 'no result');
    } finally {
      this.job = null;
      this.stateChanged.emit();
    }
  }

  /** Save, and write the port beside the source. */
  async writePort(): Promise<void> {
    if (await this.saveAll()) {
      await askingToOverwrite(async overwrite => {
        const { name } = await this.server.ask('write', { ...this.request, overwrite });
        Notification.success(`Saved ${name}`, { autoClose: 3000 });
        this.saved.emit();
      });
    }
  }

  protected override onActivateRequest(message: Message): void {
    super.onActivateRequest(message);
    this.view.focus();
  }

  private async start(): Promise<void> {
    const { context } = this;
    const path = () => context.localPath;
    await context.ready;
    this.view.setText('source', this.text);
    this.view.setText('output', this.text);
    const opened = await this.server.ask('open', { path: path() });
    const session = (this.session = new Session(this.server, path, opened, this.text));
    this.options.bind(session);
    session.converted.connect((_, converted) => this.showConversion(converted), this);
    session.failed.connect((_, message) => (this.notice.textContent = message), this);
    session.chosen.connect(() => (context.model.dirty = true), this);
    context.model.contentChanged.connect(() => {
      queueMicrotask(() => this.view.setText('source', this.text));
      session.setText(this.text);
    }, this);
    context.saveState.connect((_, state) => {
      if (state === 'completed') {
        this.savingChoices = this.savingChoices.then(() => this.saveChoices(session));
      }
    }, this);
    await session.follow();
  }

  private get text(): string {
    return this.context.model.toString();
  }

  /** Change only what differs, so that other views of the file keep their cursors. */
  private setSource(text: string): void {
    const { sharedModel } = this.context.model as DocumentRegistry.ICodeModel;
    sharedModel.transact(() => {
      for (const { from, to, insert } of patch(this.text, text).reverse()) {
        sharedModel.updateSource(from, to, insert);
      }
    });
  }

  private get request() {
    return { path: this.context.localPath, options: this.session?.draft.options };
  }

  private showConversion({ view, relevant }: Converted): void {
    if (view.source !== this.shown?.source || view.output !== this.shown.output) {
      this.jobFindings = [];
      this.results.outdate();
    }
    const wasReady = this.isReady;
    this.shown = view;
    this.notice.textContent = '';
    this.options.showRules(relevant);
    this.results.setTargets(this.session?.draft.options.arch ?? []);
    this.assembly.refresh();
    this.draw(view);
    if (!wasReady) {
      this.stateChanged.emit();
    }
  }

  private draw(view: View): void {
    const key = ({ file, line, message }: Finding) => `${file}:${line}:${message}`;
    const known = new Set(view.findings.map(key));
    const findings = [...this.jobFindings.filter(one => !known.has(key(one))), ...view.findings];
    this.view.show(view, findings);
    this.findings.show(findings);
    this.findingsTitle.textContent = findings.length
      ? count(findings.length, 'finding')
      : 'No findings';
  }

  private async runJob(job: Job, signal: AbortSignal): Promise<void> {
    const before = this.shown;
    const request = { ...this.request, arguments: this.argumentsBox.value };
    this.results.start(job);
    const onOutput = this.results.write.bind(this.results);
    const { cells, findings } = await this.server.ask(job, request, { signal, onOutput });
    const { shown, session } = this;
    const stale =
      session?.isBehind || shown?.source !== before?.source || shown?.output !== before?.output;
    const entries = cells.map(cell => ({ ...cell, stale }));
    this.results.finish(job, entries);
    if (shown && !stale) {
      this.jobFindings = findings;
      this.draw(shown);
    }
  }

  /** Whether the disk now holds what the editor shows. Jupyter asks about a changed source. */
  private async saveAll(): Promise<boolean> {
    try {
      await this.context.save();
    } catch {
      return false; // Jupyter has said why, or the user has cancelled.
    }
    return this.savingChoices;
  }

  private async saveChoices(session: Session): Promise<boolean> {
    const saved = await askingToOverwrite(overwrite => session.save(overwrite));
    if (saved) {
      this.saved.emit();
    } else {
      this.context.model.dirty = true;
    }
    return saved;
  }
}

function split(orientation: SplitPanel.Orientation, ...parts: [Widget, number][]): SplitPanel {
  const panel = new SplitPanel({ orientation, spacing: 1 });
  for (const [widget, share] of parts) {
    SplitPanel.setStretch(widget, share);
    panel.addWidget(widget);
  }
  return panel;
}

/** Whether `write` happened: at once, or after the user agreed to replace a changed file. */
async function askingToOverwrite(
  write: (overwrite: boolean) => Promise<void>,
  overwrite = false,
): Promise<boolean> {
  try {
    await write(overwrite);
    return true;
  } catch (error) {
    if (!(error instanceof Conflict)) {
      await showErrorMessage('Could not save', messageOf(error));
      return false;
    }
    const { button } = await showDialog({
      title: 'File changed on disk',
      body: error.message,
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Overwrite' })],
      defaultButton: 0,
    });
    return button.accept && askingToOverwrite(write, true);
  }
}
