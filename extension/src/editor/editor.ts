import { Notification, showErrorMessage } from '@jupyterlab/apputils';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import { Panel, SplitPanel, Widget } from '@lumino/widgets';
import { button, count, element, messageOf } from '../dom';
import type { Converted, Finding, Job, Opened, View } from '../protocol';
import type { Server } from '../server';
import { patch } from '../view/diff';
import { FindingList } from '../view/findings';
import { SideBySide } from '../view/sidebyside';
import { AssemblyPane } from './assembly';
import { OptionsBar } from './options';
import { askingToOverwrite } from './overwriting';
import { Results } from './results';
import { Session } from './session';
import type { Workspace } from './workspace';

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
    finding => this.goToFinding(finding),
    id => this.session?.toggle({ id, state: 'manual' }),
  );

  private readonly assembly = new AssemblyPane(signal => {
    const request = { path: this.path, draft: this.session?.draft };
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
  private readonly advice = element('div', { class: 'wb-advice', role: 'note' });
  private readonly below: SplitPanel;
  /** Whether the list of findings has given its room to the log. */
  private isListNarrow = false;
  private session: Session | null = null;
  private starting: Promise<Session> | null = null;
  private shown: View | null = null;
  /** What the last job found, for as long as the texts are the ones that it saw. */
  private jobFindings: Finding[] = [];
  /** The files that the verdicts are about. */
  private inputs: string[] = [];
  private readonly changedDuringJob = new Set<string>();
  private job: AbortController | null = null;
  private savingChoices = Promise.resolve(true);

  constructor(
    readonly context: DocumentRegistry.Context,
    private readonly server: Server,
    private readonly workspace: Workspace,
  ) {
    super();
    this.addClass('wb-editor');
    this.assembly.hide();
    const findings = element('div', { class: 'wb-column' }, this.findingsTitle, this.findings.node);
    this.below = split('horizontal', [new Widget({ node: findings }), 2], [this.results, 4]);
    this.addWidget(this.options);
    this.addWidget(new Widget({ node: this.advice }));
    this.addWidget(new Widget({ node: this.notice }));
    const panes = split('vertical', [this.texts, 7], [this.below, 3]);
    this.addWidget(panes);
    // The bars above grow and shrink, of which Lumino knows nothing.
    new ResizeObserver(() => panes.update()).observe(panes.node);
    workspace.editors.add(this);
    workspace.changed.connect((_, path) => this.noteChange(path), this);
    this.refresh();
  }

  override dispose(): void {
    this.cancel();
    this.workspace.editors.delete(this);
    this.view.dispose();
    super.dispose();
  }

  get path(): string {
    return this.context.localPath;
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
    const { change, toggler } = this.view;
    if (change && toggler) {
      toggler(change);
    } else {
      this.view.say(toggler ? 'Put the cursor in a change first.' : 'This port takes no choices.');
    }
  }

  stepToFinding(direction: 1 | -1): void {
    if (!this.findings.step(direction)) {
      this.view.say('There is no finding to go to.');
    }
  }

  /** Go to what a job in another editor has found in this file. */
  async visit(finding: Finding): Promise<void> {
    await (await this.started()).follow();
    const own = { ...finding, file: null };
    this.showJobFindings([...this.jobFindings, own]);
    this.view.goToFinding(own);
  }

  cancel(): void {
    this.job?.abort();
  }

  /** Save, then run `job` on what is on disk, as the command line would. */
  async work(job: Job): Promise<void> {
    this.results.fill(job, 'working');
    await this.afterSaving(
      signal => this.results.during(job, this.runJob(job, signal)),
      label => this.results.fill(job, label),
    );
  }

  /** Save, and write the port of the file's program or project. */
  async writePort(): Promise<void> {
    const onOutput = this.results.write.bind(this.results);
    const write = async (signal: AbortSignal, overwrite: boolean) => {
      const request = { ...this.request, overwrite };
      const { names, findings } = await this.server.ask('write', request, { signal, onOutput });
      const errors = findings.filter(({ severity }) => severity === 'error').length;
      const text = `Saved ${names.join(', ')}${errors ? `, with ${count(errors, 'error')}` : ''}`;
      onOutput({ stream: 'stdout', text: `${text}\n` });
      Notification.emit(text, errors ? 'warning' : 'success', { autoClose: 3000 });
      this.showJobFindings([...this.jobFindings, ...findings]);
      this.saved.emit();
    };
    await this.afterSaving(async signal => {
      if (!(await askingToOverwrite(overwrite => write(signal, overwrite)))) {
        throw new Error('The port was not saved.');
      }
    });
  }

  /** Make the disk hold what the editor shows, or fail. Jupyter asks about a changed source. */
  async save(): Promise<void> {
    const session = await this.started();
    try {
      if (this.context.model.dirty || !(await this.isAsOnDisk())) {
        await this.context.save();
      } else {
        this.queueChoices(session); // The source may be read-only, and keeps its time.
      }
    } catch (error) {
      const wasDeclined = error instanceof Error && error.name.startsWith('Modal');
      const cause = wasDeclined ? 'it has changed on disk' : messageOf(error);
      throw new Error(`Stopped, because ${this.path} was not saved: ${cause}`, { cause: error });
    }
    if (!(await this.savingChoices)) {
      throw new Error(`Stopped, because the choices for ${this.path} were not saved.`);
    }
  }

  protected override onActivateRequest(message: Message): void {
    super.onActivateRequest(message);
    this.view.focus();
    this.refresh();
  }

  /** Convert again, since a header, a build file or the settings may have changed. */
  private refresh(): void {
    this.session?.lookAgain();
    this.started().catch(error => (this.notice.textContent = messageOf(error)));
  }

  /** A start that failed, as on a faulty workbench.toml, is tried again. */
  private started(): Promise<Session> {
    return (this.starting ??= this.start().catch(error => {
      this.starting = null;
      throw error;
    }));
  }

  private async start(): Promise<Session> {
    const { context } = this;
    await context.ready;
    this.view.setText('source', this.text);
    this.view.setText('output', this.text);
    const opened = await this.server.ask('open', { path: this.path });
    const session = (this.session = new Session(this.server, () => this.path, opened, this.text));
    this.sharingOptions().at(0)?.shareOptions();
    this.options.bind(session);
    this.pointToOriginal(opened);
    this.results.setTargets(session.draft.options.arch);
    session.converted.connect((_, converted) => this.showConversion(converted), this);
    session.failed.connect((_, message) => (this.notice.textContent = message), this);
    session.chosen.connect(() => {
      context.model.dirty = true;
      this.shareOptions();
    }, this);
    context.model.contentChanged.connect(() => {
      queueMicrotask(() => this.view.setText('source', this.text));
      session.setText(this.text);
    }, this);
    context.saveState.connect((_, state) => {
      if (state === 'completed') {
        this.queueChoices(session);
      }
    }, this);
    void session.follow();
    return session;
  }

  private pointToOriginal({ savedPort }: Opened): void {
    if (savedPort) {
      const { folder, source } = savedPort;
      const open = (path: string) =>
        this.workspace.open(path).catch(error => this.view.say(messageOf(error)));
      this.advice.replaceChildren(
        `${folder}/ is a saved port. Edits on the left stay when it is saved again, but Verify ` +
          'sees only those made in ',
        source ? button('wb-link', () => void open(source), source) : 'its CUDA original',
      );
    }
  }

  /** The other editors whose targets and rules are kept in the same file. */
  private sharingOptions(): PortEditor[] {
    const own = this.session?.opened.settingsFile;
    return [...this.workspace.editors].filter(
      other => other !== this && other.session?.opened.settingsFile === own,
    );
  }

  private shareOptions(): void {
    for (const { session, options } of this.sharingOptions()) {
      if (this.session && session?.takeOptionsOf(this.session)) {
        options.bind(session);
      }
    }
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
    return { path: this.path, options: this.session?.draft.options };
  }

  private showConversion({ view, relevant }: Converted): void {
    const { shown } = this;
    if (shown && (view.source !== shown.source || view.output !== shown.output)) {
      this.outdate();
      this.workspace.changed.emit(this.path);
    }
    this.shown = view;
    this.notice.textContent = '';
    this.options.showRules(relevant);
    this.results.setTargets(this.session?.draft.options.arch ?? []);
    this.assembly.refresh();
    this.draw(view);
  }

  private noteChange(path: string): void {
    this.changedDuringJob.add(path);
    if (path !== this.path && this.inputs.includes(path)) {
      this.outdate();
      this.showJobFindings([]);
    }
  }

  private outdate(): void {
    this.jobFindings = [];
    this.results.outdate();
  }

  private goToFinding(finding: Finding): void {
    if (finding.file === null) {
      this.view.goToFinding(finding);
    } else if (finding.path) {
      const opening = this.workspace.open(finding.path, finding);
      opening.catch(error => this.view.say(messageOf(error)));
    } else {
      this.view.say(`${finding.file} is not among the files that Jupyter serves.`);
    }
  }

  private showJobFindings(findings: Finding[]): void {
    this.jobFindings = findings;
    if (this.shown) {
      this.draw(this.shown);
    }
  }

  private draw(view: View): void {
    const key = ({ file, line, message }: Finding) => `${file}:${line}:${message}`;
    const known = new Set(view.findings.map(key));
    const others = this.jobFindings.filter(one => !known.has(key(one)) && known.add(key(one)));
    const findings = [...others, ...view.findings];
    this.view.show(view, findings);
    this.findings.show(findings);
    this.findingsTitle.textContent = findings.length
      ? count(findings.length, 'finding')
      : 'No findings';
    if (findings.length) {
      this.narrowList(false);
    }
  }

  /** Only a job narrows it, so that the panes keep still while findings come and go with typing. */
  private narrowList(narrow: boolean): void {
    if (narrow !== this.isListNarrow) {
      this.isListNarrow = narrow;
      this.below.setRelativeSizes(narrow ? [1, 8] : [2, 4]);
    }
  }

  /** However it ends, the log says so. */
  private async afterSaving(
    task: (signal: AbortSignal) => Promise<void>,
    failed?: (label: string) => void,
  ): Promise<void> {
    const { signal } = (this.job = new AbortController());
    this.stateChanged.emit();
    this.results.clearLog();
    this.narrowList(this.findings.isEmpty);
    this.results.write({ stream: 'status', text: 'saving\n' });
    try {
      await unlessAborted(this.saveProject(), signal);
      await task(signal);
    } catch (error) {
      const text = signal.aborted ? 'Cancelled.' : messageOf(error);
      this.results.write({ stream: 'stderr', text: `${text}\n` });
      failed?.(signal.aborted ? 'cancelled' : 'no result');
    } finally {
      this.job = null;
      this.stateChanged.emit();
    }
  }

  private async saveProject(): Promise<void> {
    await this.save();
    await this.workspace.saveBelow((await this.started()).opened.project);
  }

  private async runJob(job: Job, signal: AbortSignal): Promise<void> {
    const request = { ...this.request, arguments: this.argumentsBox.value };
    const onOutput = this.results.write.bind(this.results);
    this.results.fill(job, 'working');
    this.changedDuringJob.clear();
    const { cells, findings, inputs } = await this.server.ask(job, request, { signal, onOutput });
    await this.session?.follow();
    const stale = this.session?.isBehind || inputs.some(path => this.changedDuringJob.has(path));
    this.inputs = inputs;
    const entries = cells.map(cell => ({ ...cell, stale }));
    this.results.finish(job, entries);
    if (!stale) {
      this.showJobFindings(findings);
    }
  }

  private async isAsOnDisk(): Promise<boolean> {
    const onDisk = await this.server.ask('read', { path: this.path }).catch(() => null);
    const [theirs, ours] = [onDisk?.text, this.text].map(text => text?.replace(/\r\n?/g, '\n'));
    return theirs === ours;
  }

  private queueChoices(session: Session): void {
    this.savingChoices = this.savingChoices.then(() => this.saveChoices(session));
  }

  private async saveChoices(session: Session): Promise<boolean> {
    const saved = await askingToOverwrite(overwrite => session.save(overwrite)).catch(error => {
      void showErrorMessage('Could not save', messageOf(error));
      return false;
    });
    if (saved) {
      this.shareOptions();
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

/** `work` goes on after an abort, but nobody waits for it. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(new Error('Cancelled.')));
    work.then(resolve, reject);
  });
}
