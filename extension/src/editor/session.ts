import { ChangeSet, Text } from '@codemirror/state';
import { Signal } from '@lumino/signaling';
import { messageOf } from '../dom';
import type { Change, Choices, Converted, Draft, Opened, Options } from '../protocol';
import type { Rule, Run, Toggle, View } from '../protocol';
import type { Server } from '../server';
import { patch } from '../view/diff';
import { History } from './history';
import { previewOf, surroundings } from './preview';

interface Edited {
  text: string;
  changes: ChangeSet;
}

/** All that undo brings back: the last conversion, and what the user has done since. */
interface State {
  choices: Choices;
  shown: { view: View; options: Options } | null;
  /** What stands on the screen in its place, until the parse has caught up with the typing. */
  preview: View | null;
  /** From the base text of the choices. */
  source: Edited;
  /** From the port on the screen. */
  typed: Edited | null;
  toggles: Toggle[];
}

/** Options belong to the project, so only the step that changed them brings the old ones back. */
type Step = State & { options?: Options };

/**
 * One file's draft, and the conversion that follows it. After typing, a preview comes first and the
 * parsed result follows. A reply counts only if nothing has changed since its request.
 */
export class Session {
  /** The conversion has caught up with the draft. */
  readonly converted = new Signal<this, Converted>(this);
  readonly previewed = new Signal<this, View>(this);
  /** What was typed into a preview now stands in the parsed port, which gives this text. */
  readonly retyped = new Signal<this, string>(this);
  readonly failed = new Signal<this, string>(this);
  /** Undo or redo has replaced the texts. */
  readonly restored = new Signal<this, void>(this);
  /** The user has changed the source, the choices or the options. */
  readonly edited = new Signal<this, void>(this);

  private state: State;
  private readonly history = new History<Step>();
  private currentOptions: Options;
  /** The options, and the ids of the decisions, that were on disk when we last looked. */
  private savedOptions: Options;
  private known: string[];
  private isLookingAgain = false;
  private look = 0;
  private revision = 0;
  private readonly lanes = {
    preview: { revision: -1, work: null as Promise<void> | null },
    parsed: { revision: -1, work: null as Promise<void> | null },
  };

  constructor(
    private readonly server: Pick<Server, 'ask'>,
    private readonly path: () => string,
    public opened: Opened,
    text: string,
  ) {
    this.state = stateOf(opened.choices, text);
    this.currentOptions = this.savedOptions = opened.options;
    this.known = idsOf(opened.choices);
  }

  get text(): string {
    return this.state.source.text;
  }

  /** The port as it stands on the screen. */
  get output(): string | undefined {
    return this.state.typed?.text ?? this.view?.output;
  }

  get view() {
    return this.state.preview ?? this.state.shown?.view;
  }

  get options(): Options {
    return this.currentOptions;
  }

  get choices(): Choices {
    return this.state.choices;
  }

  get draft(): Draft {
    const { source, choices, shown, preview, typed, toggles } = this.state;
    return {
      text: source.text,
      kept: keptBy(source.changes),
      look: this.look,
      options: this.options,
      choices,
      shownOptions: shown?.options ?? null,
      typed: typed && !preview ? { text: typed.text, kept: keptBy(typed.changes) } : null,
      toggles,
    };
  }

  /** It is the same again only when the text, the decisions and the options all are. */
  get key(): string {
    const { choices, typed, toggles } = this.state;
    const options = sorted(this.options);
    return JSON.stringify([this.text, idsOf(choices), typed?.text, toggles, options]);
  }

  get hasUnsavedChoices(): boolean {
    const { choices, typed, toggles } = this.state;
    const differ = idsOf(choices).join() !== this.known.join();
    return differ || !!typed || toggles.length > 0 || !same(this.options, this.savedOptions);
  }

  editSource(text: string, changes = replacing(this.text, text)): void {
    const source = { text, changes: this.state.source.changes.compose(changes) };
    this.act({ source }, 'source');
  }

  editOutput(text: string, changes: ChangeSet): void {
    const { shown, typed } = this.state;
    if (shown) {
      this.act({ typed: { text, changes: typed?.changes.compose(changes) ?? changes } }, 'output');
    }
  }

  /** Reject a change, accept a rejected one, drop a decision, or insist on one in conflict. */
  toggle(id: string, insist = false): void {
    const { toggles } = this.state;
    const others = toggles.filter(toggle => toggle.id !== id);
    this.act({ toggles: others.length < toggles.length ? others : [...others, { id, insist }] });
  }

  /** A change that only a preview has is toggled once the parse has confirmed it. */
  async toggleChange({ id, rule, source }: Change): Promise<void> {
    if (!id) {
      const { text } = this;
      await this.follow();
      const isIt = (one: Change) => one.rule === rule && one.source[0] === source[0];
      id = (text === this.text && this.view?.changes.find(isIt)?.id) || '';
    }
    if (id) {
      this.toggle(id);
    }
  }

  /** Give up all that is unsaved. Undo brings it back. */
  reload(opened: Opened, text: string): void {
    this.history.record(this.state);
    this.state = stateOf(opened.choices, text);
    this.known = idsOf(opened.choices);
    this.currentOptions = this.savedOptions = opened.options;
    this.lookAgain(opened);
  }

  /** Make the port the source, with nothing left to decide. */
  takePortAsSource(): void {
    const text = this.output ?? this.text;
    this.act(stateOf({ base: text, hand_edits: [], rejections: [], rejected_names: [] }, text));
    this.restored.emit();
  }

  canStep(direction: 'undo' | 'redo'): boolean {
    return this.history.has(direction);
  }

  step(direction: 'undo' | 'redo'): void {
    const now = this.history.next(direction)?.options && this.options;
    const step = this.history.step(direction, { ...this.state, options: now });
    if (step) {
      const { options, ...state } = step;
      [this.state, this.currentOptions] = [state, options ?? this.options];
      this.restored.emit();
      this.touch(true);
    }
  }

  /** Have the server read the project again, and take in what others have saved. */
  lookAgain(opened = this.opened): void {
    if (opened !== this.opened && same(this.options, this.savedOptions)) {
      this.currentOptions = this.savedOptions = opened.options;
    }
    this.opened = opened;
    this.look++;
    this.isLookingAgain = true;
    this.touch(false);
  }

  /** Whether that changed anything. The conversion catches up at the next `follow`. */
  takeOptionsOf(other: Session): boolean {
    const differ = !same(other.options, this.options);
    [this.currentOptions, this.savedOptions] = [other.options, other.savedOptions];
    if (differ) {
      this.revision++;
    }
    return differ;
  }

  isOn(rule: Rule): boolean {
    const { enable, disable } = this.options;
    return !disable.includes(rule.id) && (rule.kind !== 'opt-in' || enable.includes(rule.id));
  }

  setRule(rule: Rule, on: boolean): void {
    const { enable, disable } = this.options;
    const optIn = rule.kind === 'opt-in';
    this.setOptions({
      enable: including(enable, rule.id, optIn && on),
      disable: including(disable, rule.id, !optIn && !on),
    });
  }

  setTarget(name: string, on: boolean): void {
    this.setOptions({ arch: including(this.options.arch, name, on) });
  }

  /** Convert until the view shows the parsed result of the newest draft, or that fails. */
  follow(): Promise<void> {
    void this.run('preview');
    return this.run('parsed');
  }

  async save(overwrite: boolean): Promise<void> {
    this.lookAgain();
    await this.follow();
    const { choices, typed, toggles } = this.state;
    if (typed || toggles.length) {
      throw new Error('The last edit of the port could not be recorded, so it is not saved.');
    }
    const { options, known, savedOptions: knownOptions } = this;
    const request = { path: this.path(), options, knownOptions, choices, known, overwrite };
    await this.server.ask('save', request);
    [this.known, this.savedOptions] = [idsOf(choices), options];
    this.lookAgain(); // A reply that is on its way tells of the disk as it was.
  }

  private setOptions(options: Partial<Options>): void {
    this.history.record({ ...this.state, options: this.options });
    this.currentOptions = { ...this.options, ...options };
    this.touch(true);
  }

  private act(part: Partial<State>, typing?: string): void {
    this.history.record(this.state, typing);
    this.state = { ...this.state, ...part };
    this.touch(true);
  }

  private touch(byUser: boolean): void {
    this.revision++;
    void this.follow();
    if (byUser) {
      this.edited.emit();
    }
  }

  private run(name: 'preview' | 'parsed'): Promise<void> {
    const lane = this.lanes[name];
    const isBehind = () => ![lane, this.lanes.parsed].some(one => one.revision === this.revision);
    const catchUp = async () => {
      while (isBehind()) {
        const { revision } = this;
        const counts = () => revision === this.revision && isBehind();
        await (name === 'preview' ? this.preview(counts) : this.convert(counts));
        lane.revision = revision;
      }
      lane.work = null;
    };
    return (lane.work ??= Promise.resolve().then(catchUp));
  }

  private async preview(counts: () => boolean): Promise<void> {
    const { shown, source, typed, toggles } = this.state;
    if (shown?.view.takesChoices && !source.changes.empty && !typed && !toggles.length) {
      const [from, to] = surroundings(source.text, source.changes);
      const piece = await this.askForPreview(source.text.slice(from, to));
      if (piece && counts()) {
        const preview = previewOf(shown.view, source.text, source.changes, from, piece);
        this.state = { ...this.state, preview };
        this.previewed.emit(preview);
      }
    }
  }

  /** The parse tells of whatever goes wrong. */
  askForPreview(text: string): Promise<View | null> {
    const request = { path: this.path(), text, options: this.options };
    return this.server.ask('preview', request).catch(() => null);
  }

  private async convert(counts: () => boolean): Promise<void> {
    const { draft } = this;
    const known = this.isLookingAgain ? this.known : undefined;
    try {
      const converted = await this.server.ask('convert', { path: this.path(), draft, known });
      if (counts()) {
        this.take(converted, draft);
      }
    } catch (error) {
      if (counts()) {
        this.failed.emit(messageOf(error));
      }
    }
  }

  private take(converted: Converted, { text, options }: Draft): void {
    const { view, choices, known } = converted;
    const { shown, preview, typed } = this.state;
    if (known) {
      if (known.join() !== this.known.join() && shown) {
        this.history.record(this.state); // So that undo takes back others' choices by itself.
      }
      [this.known, this.isLookingAgain] = [known, false];
    }
    this.state = { ...stateOf(choices, text), shown: { view, options } };
    if (preview && typed) {
      const between = ChangeSet.of(patch(preview.output, view.output), preview.output.length, '\n');
      const changes = typed.changes.map(between);
      const retyped = changes.apply(Text.of(view.output.split('\n'))).toString();
      this.state.typed = { text: retyped, changes };
      this.retyped.emit(retyped);
      this.touch(false);
    } else {
      this.lanes.parsed.revision = this.revision;
      this.converted.emit(converted);
    }
  }
}

function stateOf(choices: Choices, text: string): State {
  const source = { text, changes: replacing(choices.base, text) };
  return { choices, shown: null, preview: null, source, typed: null, toggles: [] };
}

/** The server then compares the two texts. */
function replacing(before: string, after: string): ChangeSet {
  const changes = before === after ? [] : { from: 0, to: before.length, insert: after };
  return ChangeSet.of(changes, before.length, '\n');
}

function keptBy(changes: ChangeSet): Run[] {
  const runs: Run[] = [];
  changes.iterGaps((before, after, length) => runs.push([before, after, length]));
  return runs;
}

function idsOf({ hand_edits, rejections, rejected_names }: Choices): string[] {
  return [...[...hand_edits, ...rejections].map(({ id }) => id), ...rejected_names].sort();
}

function sorted({ arch, enable, disable }: Options): string[][] {
  return [arch, enable, disable].map(names => names.toSorted());
}

function same(one: Options, other: Options): boolean {
  return JSON.stringify(sorted(one)) === JSON.stringify(sorted(other));
}

function including(items: string[], item: string, wanted: boolean): string[] {
  const others = items.filter(other => other !== item);
  return wanted ? [...others, item] : others;
}
