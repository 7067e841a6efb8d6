import { Signal } from '@lumino/signaling';
import { messageOf } from '../dom';
import type { Change, Converted, Draft, Opened, Options, Rule, Stamp } from '../protocol';
import type { Server } from '../server';

/**
 * One file's draft, and the conversion that follows it. One request is in flight at a time, and a
 * reply counts only if the draft is still the one that it was asked for.
 */
export class Session {
  /** The conversion has caught up with the draft. */
  readonly converted = new Signal<this, Converted>(this);
  readonly failed = new Signal<this, string>(this);
  /** The options or the choices have changed, and are unsaved. */
  readonly chosen = new Signal<this, void>(this);

  private current: Draft;
  /** The draft whose port is on the screen. */
  private shown: Draft | null = null;
  /** The port as typed by hand, with the draft that it was typed over. */
  private edited: { draft: Draft; output: string } | null = null;
  private following: Promise<void> | null = null;
  private stamp: Stamp;

  constructor(
    private readonly server: Server,
    private readonly path: () => string,
    readonly opened: Opened,
    text: string,
  ) {
    this.current = { text, look: 0, options: opened.options, choices: opened.choices };
    this.stamp = opened.stamp;
  }

  get draft(): Draft {
    return this.current;
  }

  get isBehind(): boolean {
    return this.shown !== this.current;
  }

  setText(text: string): void {
    this.change({ text });
  }

  /** Have the server read the project's build files again. */
  lookAgain(): void {
    this.change({ look: this.current.look + 1 });
  }

  /** Whether that changed anything. */
  takeOptionsOf(other: Session): boolean {
    const { options } = other.current;
    const differ = JSON.stringify(options) !== JSON.stringify(this.current.options);
    this.stamp = { ...this.stamp, options: other.stamp.options };
    if (differ) {
      this.change({ options });
    }
    return differ;
  }

  setOutput(output: string): void {
    if (this.shown) {
      this.edited = { draft: this.shown, output };
      this.choose({});
    }
  }

  isOn(rule: Rule): boolean {
    const { enable, disable } = this.current.options;
    return !disable.includes(rule.id) && (rule.kind !== 'opt-in' || enable.includes(rule.id));
  }

  setRule(rule: Rule, on: boolean): void {
    const { enable, disable } = this.current.options;
    const optIn = rule.kind === 'opt-in';
    this.setOptions({
      enable: including(enable, rule.id, optIn && on),
      disable: including(disable, rule.id, !optIn && !on),
    });
  }

  setTarget(name: string, on: boolean): void {
    this.setOptions({ arch: including(this.current.options.arch, name, on) });
  }

  /** Reject a change, accept a rejected one, or drop a hand edit. */
  toggle({ id, state }: Pick<Change, 'id' | 'state'>): void {
    const { version, rejected, hand_edits } = this.current.choices;
    this.choose({
      choices: {
        version,
        rejected: including(rejected, id, state === 'applied'),
        hand_edits: hand_edits.filter(edit => edit.id !== id),
      },
    });
  }

  /** Convert until the view shows the newest draft, or that fails. */
  follow(): Promise<void> {
    return (this.following ??= this.catchUp().finally(() => (this.following = null)));
  }

  async save(overwrite: boolean): Promise<void> {
    this.lookAgain();
    await this.follow();
    if (this.edited) {
      throw new Error(
        'The last hand edit could not be recorded, so nothing of the port was saved.',
      );
    }
    const { options, choices } = this.current;
    const request = { path: this.path(), options, choices, stamp: this.stamp, overwrite };
    this.stamp = (await this.server.ask('save', request)).stamp;
  }

  private setOptions(options: Partial<Options>): void {
    this.choose({ options: { ...this.current.options, ...options } });
  }

  private choose(part: Partial<Draft>): void {
    this.change(part);
    this.chosen.emit();
  }

  private change(part: Partial<Draft>): void {
    this.current = { ...this.current, ...part };
    void this.follow();
  }

  private async catchUp(): Promise<void> {
    while (this.isBehind) {
      const draft = this.current;
      try {
        const request = { path: this.path(), draft, edited: this.edited };
        const reply = await this.server.ask('convert', request);
        if (draft === this.current) {
          this.edited = null;
          this.shown = this.current = { ...draft, choices: reply.choices };
          this.converted.emit(reply);
        }
      } catch (error) {
        if (draft === this.current) {
          this.failed.emit(messageOf(error));
          return;
        }
      }
    }
  }
}

function including(items: string[], item: string, wanted: boolean): string[] {
  const others = items.filter(other => other !== item);
  return wanted ? [...others, item] : others;
}
