import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import { Panel, SplitPanel, Widget } from '@lumino/widgets';
import { button, count, element, messageOf } from '../dom';
import type { Converted, Finding, Opened, Place, Remedy, Rewrite } from '../protocol';
import type { Server } from '../server';
import { FindingList, withoutRepeats } from '../view/findings';
import { SideBySide } from '../view/sidebyside';
import { AssemblyPane } from './assembly';
import { Disk } from './disk';
import { Jobs } from './jobs';
import { OptionsBar } from './options';
import { ProfilePane } from './profile';
import { Results } from './results';
import { Session } from './session';
import type { OpenEditor, Workspace } from './workspace';

/** The content of an editor's tab: options, the two texts, assembly, profile and results. */
export class PortEditor extends Panel implements OpenEditor {
  /** Something that commands show, such as whether a job runs, has changed. */
  readonly stateChanged = new Signal<this, void>(this);
  readonly argumentsBox = element('input', {
    class: 'wb-arguments',
    placeholder: 'Program arguments',
    'aria-label': 'Program arguments',
  });

  readonly view = new SideBySide({
    typed: (side, text, changes) =>
      this.session?.[side === 'source' ? 'editSource' : 'editOutput'](text, changes),
    isLocked: () => !this.session || this.disk?.isReverting === true,
    toggle: change => {
      void this.session?.toggleChange(change);
      this.view.focus(); // The button is about to go, and keys such as undo's must still work.
    },
    selected: () => this.assembly.select(this.view.selectedOutputLines),
  });

  readonly jobs: Jobs;
  session: Session | null = null;

  private readonly findings = new FindingList(
    finding => this.goToFinding(finding),
    (id, insist) => {
      this.session?.toggle(id, insist);
      this.view.focus();
    },
  );
  private readonly assembly = new AssemblyPane(signal => {
    const request = { path: this.path, draft: this.session?.draft };
    return this.server.ask('assembly', request, { signal });
  });
  private readonly profilePane = new ProfilePane({
    profile: triesRemedies => void this.profile(triesRemedies),
    apply: remedy => void this.apply(remedy).catch(error => this.complain(messageOf(error))),
    visit: ({ path, line }) => this.open(path, line),
    mark: heat => this.view.showHeat(heat),
  });
  private readonly texts = split(
    'horizontal',
    [new Widget({ node: this.view.node }), 1],
    [this.assembly, 0],
  );
  private readonly options = new OptionsBar();
  private readonly results = new Results(({ path, line }) => this.open(path, line));
  private readonly notice = element('div', { class: 'wb-notice', role: 'alert' });
  private readonly findingsTitle = element('div', { class: 'wb-heading' }, 'Findings');
  private readonly advice = element('div', { class: 'wb-advice', role: 'note' });
  private readonly below: SplitPanel;
  private readonly panes: SplitPanel;
  /** Whether the list of findings has given its room to the log. */
  private isListNarrow = false;
  private disk: Disk | null = null;
  private starting: Promise<Disk> | null = null;
  /** The last parsed conversion, and the findings that are drawn beside its own. */
  private parsed: Converted | null = null;
  private others: Finding[] = [];
  /** What a job elsewhere has found in this file. */
  private visited: Finding[] = [];
  private stamp = '';
  private isChecking = false;

  constructor(
    readonly context: DocumentRegistry.Context,
    private readonly server: Server,
    private readonly workspace: Workspace,
  ) {
    super();
    this.addClass('wb-editor');
    this.assembly.hide();
    this.profilePane.hide();
    const findings = element('div', { class: 'wb-column' }, this.findingsTitle, this.findings.node);
    this.below = split('horizontal', [new Widget({ node: findings }), 2], [this.results, 4]);
    this.addWidget(this.options);
    this.addWidget(new Widget({ node: this.advice }));
    this.addWidget(new Widget({ node: this.notice }));
    this.panes = split(
      'horizontal',
      [split('vertical', [this.texts, 7], [this.below, 3]), 1],
      [this.profilePane, 0],
    );
    const { panes } = this;
    this.addWidget(panes);
    // The bars above grow and shrink, of which Lumino knows nothing.
    new ResizeObserver(() => panes.update()).observe(panes.node);
    this.jobs = new Jobs(this, server, workspace, this.results);
    this.jobs.changed.connect(() => {
      this.showResults();
      this.narrowList(this.findings.isEmpty);
      this.stateChanged.emit();
    }, this);
    this.argumentsBox.addEventListener('input', () => this.showResults());
    workspace.editors.add(this);
    workspace.stirred.connect(() => void this.checkDisk(), this);
    void this.refresh();
  }

  override dispose(): void {
    this.jobs.cancel();
    this.workspace.editors.delete(this);
    this.disk?.dispose();
    this.view.dispose();
    super.dispose();
  }

  get path(): string {
    return this.context.localPath;
  }

  get showsAssembly(): boolean {
    return !this.assembly.isHidden;
  }

  toggleAssembly(): void {
    this.assembly.setHidden(this.showsAssembly);
    this.texts.setRelativeSizes([5, 2]);
    this.assembly.refresh();
  }

  async profile(triesRemedies: boolean): Promise<void> {
    if (this.profilePane.isHidden) {
      this.profilePane.show();
      this.panes.setRelativeSizes([2, 1]);
    }
    if (!this.jobs.isWorking) {
      await this.jobs.work('profile', { remedies: triesRemedies });
    }
  }

  async rewrite({ path, before, after }: Rewrite): Promise<void> {
    await this.started();
    if (this.session?.text !== before) {
      throw new Error(`${path} has changed since its profile, so the remedy was not applied.`);
    }
    this.view.retype(after);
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

  async visit({ line }: Place, finding?: Finding): Promise<void> {
    await this.started();
    await this.session?.follow();
    if (finding) {
      this.visited = [...this.visited, { ...finding, file: null }];
      this.showResults();
      this.view.goToFinding({ ...finding, file: null });
    } else {
      this.view.goToLine('source', line);
    }
  }

  async save(): Promise<void> {
    await (await this.started()).save();
  }

  async saveProject(): Promise<void> {
    await this.save();
    const { project, savedPort } = this.session!.opened;
    await this.workspace.saveProject(savedPort?.original ?? project);
    await this.session!.follow();
  }

  /** Convert again, since the file, a header, a build file or the settings may have changed. */
  async refresh(): Promise<void> {
    await (this.disk?.refresh() ?? this.started()).catch(error => this.complain(messageOf(error)));
  }

  protected override onActivateRequest(message: Message): void {
    super.onActivateRequest(message);
    this.view.focus();
    void this.refresh();
  }

  protected override onAfterShow(message: Message): void {
    super.onAfterShow(message);
    void this.session?.follow();
    void this.checkDisk();
  }

  /** A start that failed, as on a faulty workbench.toml, is tried again. */
  private started(): Promise<Disk> {
    return (this.starting ??= this.start().catch(error => {
      this.starting = null;
      throw error;
    }));
  }

  private async start(): Promise<Disk> {
    const { context, server, view } = this;
    await context.ready;
    view.setText('source', context.model.toString());
    view.setText('output', context.model.toString());
    await this.workspace.settled;
    const opened = await server.ask('open', { path: this.path });
    const session = new Session(server, () => this.path, opened, context.model.toString());
    const disk = new Disk(context, session, server, this.workspace);
    [this.session, this.disk] = [session, disk];
    const load = () => {
      view.setText('source', session.text);
      this.options.bind(session);
      this.showResults();
    };
    load();
    this.sharingOptions().at(0)?.shareOptions();
    this.pointToOriginal(opened);
    disk.loaded.connect(load, this);
    disk.saved.connect(() => this.shareOptions(), this);
    disk.failed.connect((_, message) => this.complain(message), this);
    session.failed.connect((_, message) => {
      this.node.ariaBusy = 'false';
      this.complain(message);
    }, this);
    session.converted.connect((_, converted) => this.showConversion(converted), this);
    session.previewed.connect((_, preview) => view.show(preview, null), this);
    session.retyped.connect((_, output) => view.setText('output', output), this);
    session.restored.connect(() => {
      view.restore(session.view, session.text, session.output);
      this.options.bind(session);
    }, this);
    session.edited.connect(() => {
      this.visited = [];
      this.node.ariaBusy = 'true';
      this.shareOptions();
      this.showResults(false);
      setTimeout(() => this.stateChanged.emit()); // The request for the conversion goes first.
    }, this);
    // Starting a worker for previews takes longer than the first keystroke can wait.
    void session.follow().then(() => session.askForPreview(''));
    return disk;
  }

  private async apply({ files, enable }: Remedy): Promise<void> {
    for (const file of files) {
      await (file.path === this.path ? this : this.workspace).rewrite(file);
    }
    const session = this.session!;
    for (const rule of session.opened.rules.filter(({ id }) => enable.includes(id))) {
      session.setRule(rule, true);
    }
    this.options.bind(session);
  }

  private complain(message: string): void {
    this.notice.textContent = message;
  }

  private open(path: string, line?: number, finding?: Finding): void {
    this.workspace.open(path, line, finding).catch(error => this.view.say(messageOf(error)));
  }

  private pointToOriginal({ savedPort }: Opened): void {
    this.toggleClass('wb-saved-port', savedPort !== null);
    if (savedPort) {
      const { folder, source } = savedPort;
      this.advice.replaceChildren(
        `${folder}/ is a saved port. What you type here is what ships. It is kept when the port ` +
          'is saved again from ',
        source ? button('wb-link', () => this.open(source), source) : 'its CUDA original',
      );
    }
  }

  /** The other editors whose targets and rules are kept in the same file. */
  private sharingOptions(): PortEditor[] {
    const own = this.session?.opened.settingsFile;
    return [...this.workspace.editors]
      .filter(other => other instanceof PortEditor)
      .filter(other => other !== this && other.session?.opened.settingsFile === own);
  }

  private shareOptions(): void {
    for (const other of this.sharingOptions()) {
      if (this.session && other.session?.takeOptionsOf(this.session)) {
        other.options.bind(other.session);
        other.showResults(false);
        if (other.isVisible) {
          void other.session.follow();
        }
      }
    }
  }

  /** Notice changes to this file and to those that the verdicts rest on, whoever made them. */
  private async checkDisk(): Promise<void> {
    if (!this.isVisible || !this.disk || this.isChecking || this.jobs.isWorking) {
      return;
    }
    this.isChecking = true;
    const { verdicts } = this.jobs;
    const { stamps } = verdicts;
    try {
      const [stamp] = await this.workspace.stamps([[this.path, ...stamps.flatMap(s => s.inputs)]]);
      const changed = stamps.length ? await this.workspace.outdated(stamps, this.path) : [];
      stamps.forEach((one, index) => verdicts.setInputsChanged(one, changed[index]));
      this.showResults(false);
      if (stamp !== this.stamp) {
        this.stamp = stamp;
        await this.refresh();
      }
    } catch (error) {
      this.complain(messageOf(error));
      this.stamp = '';
      stamps.forEach(one => verdicts.setInputsChanged(one, true));
      this.showResults(false);
    } finally {
      this.isChecking = false;
    }
  }

  private showConversion(converted: Converted): void {
    const { view, choices, relevant } = converted;
    const isNew = view.output !== this.parsed?.view.output;
    this.parsed = converted;
    this.node.ariaBusy = 'false';
    this.complain('');
    this.options.showRules(relevant);
    if (isNew) {
      this.assembly.refresh();
    }
    this.showResults(true);
    if (this.session?.opened.savedPort && choices.hand_edits.length) {
      this.session.takePortAsSource(); // A saved port holds its own edits.
    }
  }

  /** `redraw` is for a new conversion. Otherwise the texts may be ahead of the last one. */
  private showResults(redraw = false): void {
    this.results.draw(this.session?.options.arch ?? [], this.jobs.verdicts);
    this.profilePane.draw(this.jobs.verdicts.outcome('profile'));
    const others = [...this.jobs.findings, ...this.visited];
    const isSame =
      others.length === this.others.length && others.every((f, n) => f === this.others[n]);
    if (!this.parsed || (isSame && !redraw)) {
      return;
    }
    this.others = others;
    const { view } = this.parsed;
    const findings = withoutRepeats([...view.findings, ...others]);
    if (redraw || (view.source === this.session?.text && view.output === this.session.output)) {
      this.view.show(view, findings);
    }
    this.findings.show(findings);
    this.findingsTitle.textContent = findings.length
      ? count(findings.length, 'finding')
      : 'No findings';
    if (findings.length) {
      this.narrowList(false);
    }
  }

  private goToFinding(finding: Finding): void {
    if (finding.file === null) {
      this.view.goToFinding(finding);
    } else if (finding.path) {
      this.open(finding.path, finding.line, finding);
    } else {
      this.view.say(`${finding.file} is not among the files that Jupyter serves.`);
    }
  }

  /** Only a job narrows it, so that the panes keep still while findings come and go with typing. */
  private narrowList(narrow: boolean): void {
    if (narrow !== this.isListNarrow) {
      this.isListNarrow = narrow;
      this.below.setRelativeSizes(narrow ? [1, 8] : [2, 4]);
    }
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
