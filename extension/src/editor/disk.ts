import { ChangeSet } from '@codemirror/state';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';
import { messageOf } from '../dom';
import type { Server } from '../server';
import { patch } from '../view/diff';
import { askingToOverwrite } from './overwriting';
import type { Session } from './session';
import type { Workspace } from './workspace';

type Delta = { retain?: number; delete?: number; insert?: string }[];

/** Keeps a session in step with Jupyter's document, and with the files on disk. */
export class Disk {
  /** The session has a text or options that were not typed in its own editor. */
  readonly loaded = new Signal<this, void>(this);
  readonly saved = new Signal<this, void>(this);
  readonly failed = new Signal<this, string>(this);
  /** While the document is read again, typing would be lost. */
  isReverting = false;

  /** What the file held when we last read or wrote it, if that is known. */
  private onDisk: string | null;
  private isOwnChange = false;
  private saves = 0;
  private saving: { text: string; isCopy: boolean } | null = null;
  private savingChoices = Promise.resolve(true);
  private refreshing: Promise<void> | null = null;

  constructor(
    private readonly context: DocumentRegistry.Context,
    private readonly session: Session,
    private readonly server: Server,
    private readonly workspace: Workspace,
  ) {
    const { model } = context;
    this.onDisk = model.dirty ? null : this.text;
    this.shared.changed.connect((_, change) => {
      if ('sourceChange' in change) {
        this.follow(change.sourceChange as Delta);
      }
    }, this);
    model.stateChanged.connect((_, { name, newValue }) => {
      if (name === 'dirty' && !newValue && !this.isReverting) {
        this.becameClean();
      }
    }, this);
    context.saveState.connect((_, state) => this.noteSave(state), this);
    workspace.written.connect((_, path) => this.noteCopy(path), this);
    session.edited.connect(() => {
      this.setText(session.text);
      model.dirty = true;
    }, this);
  }

  dispose(): void {
    Signal.clearData(this);
  }

  /** Take in what has changed on disk. If that clashes with typing, Save will ask. */
  refresh(): Promise<void> {
    return (this.refreshing ??= this.takeIn().finally(() => (this.refreshing = null)));
  }

  /** Make the disk hold what the editor shows, or fail. */
  async save(): Promise<void> {
    const { context, path } = this;
    try {
      await this.refresh().catch(() => (this.onDisk = null)); // The file may have been deleted.
      if (context.model.dirty || this.text !== this.onDisk) {
        await context.save();
      } else {
        this.queueChoices(); // The source may be read-only.
      }
    } catch (error) {
      const wasDeclined = error instanceof Error && error.name.startsWith('Modal');
      const cause = wasDeclined ? 'it has changed on disk' : messageOf(error);
      throw new Error(`Stopped, because ${path} was not saved: ${cause}`, { cause: error });
    }
    if (!(await this.savingChoices)) {
      throw new Error(`Stopped, because the choices for ${path} were not saved.`);
    }
  }

  private get path(): string {
    return this.context.localPath;
  }

  private get text(): string {
    return this.context.model.toString();
  }

  private get shared() {
    return (this.context.model as DocumentRegistry.ICodeModel).sharedModel;
  }

  /** Change only what differs, so that other views of the file keep their cursors. */
  private setText(text: string): void {
    if (text !== this.text) {
      this.isOwnChange = true;
      this.shared.transact(() => {
        for (const { from, to, insert } of patch(this.text, text).reverse()) {
          this.shared.updateSource(from, to, insert);
        }
      });
      this.isOwnChange = false;
    }
  }

  /** Another view of the file has changed the text, or Jupyter has read it again. */
  private follow(delta: Delta): void {
    if (this.isOwnChange || this.isReverting) {
      return;
    }
    let from = 0;
    const changes = delta.map(({ retain = 0, delete: deleted = 0, insert }) => {
      from += retain + deleted;
      return { from: from - deleted, to: from, insert };
    });
    this.session.editSource(this.text, ChangeSet.of(changes, this.session.text.length, '\n'));
    this.loaded.emit();
  }

  /** Jupyter has no signal for Reload from Disk, but only that and a save make a document clean. */
  private becameClean(): void {
    const { saves, text } = this;
    const reload = async () => {
      if (saves === this.saves && !this.context.isDisposed) {
        this.onDisk = text;
        this.session.reload(await this.server.ask('open', { path: this.path }), this.text);
        this.loaded.emit();
      }
    };
    setTimeout(() => void reload().catch(error => this.failed.emit(messageOf(error))));
  }

  private async takeIn(): Promise<void> {
    const { context, session, path, onDisk: base, text, saves } = this;
    await this.workspace.settled;
    const { onDisk, merged } = await this.server.ask('merge', { path, base: base ?? text, text });
    const isCurrent = text === this.text && saves === this.saves;
    if (base !== null && onDisk !== base && merged !== null && isCurrent) {
      this.isReverting = true;
      await context.revert().finally(() => (this.isReverting = false));
      // The file may have changed yet again. Then nothing of ours may go, and Save will ask.
      const next = this.text === onDisk ? merged : text === base ? this.text : text;
      this.onDisk = this.text;
      session.editSource(next);
      this.isReverting = true;
      context.model.dirty = next !== this.onDisk || session.hasUnsavedChoices;
      this.isReverting = false;
    }
    session.lookAgain(await this.server.ask('open', { path }));
    this.loaded.emit();
  }

  private noteSave(state: DocumentRegistry.SaveState): void {
    if (state === 'started') {
      this.saving = { text: this.text, isCopy: false };
      return;
    }
    if (state === 'completed' && !this.saving?.isCopy) {
      this.saves++;
      this.onDisk = this.saving?.text ?? null;
      this.queueChoices();
    }
    this.saving = null;
  }

  /** Save As writes another file while this document says that it is saving. */
  private noteCopy(path: string): void {
    const { saving, session } = this;
    if (saving && path !== this.path && !this.workspace.isOpen(path)) {
      saving.isCopy = true;
      const copy = async () => {
        await session.follow();
        await this.server.ask('saveCopy', { path, choices: session.choices });
      };
      this.workspace.waitFor(copy(), `The choices for ${path} were not saved`);
    }
  }

  private queueChoices(): void {
    this.savingChoices = this.savingChoices.then(() => this.saveChoices());
  }

  private async saveChoices(): Promise<boolean> {
    const saving = askingToOverwrite(overwrite => this.session.save(overwrite));
    this.workspace.waitFor(saving, 'Could not save');
    const saved = await saving.catch(() => false);
    if (saved) {
      this.saved.emit();
    } else if (!this.context.isDisposed) {
      this.context.model.dirty = true;
    }
    return saved;
  }
}
