import { Widget } from '@lumino/widgets';
import { element, messageOf } from '../dom';
import type { Assembly } from '../protocol';

const PAUSE_MS = 400;

/** The machine code that the real compiler makes of the selected lines. */
export class AssemblyPane extends Widget {
  private readonly heading = element('div', { class: 'wb-heading' }, 'Assembly');
  private readonly listing = element('pre', { tabindex: '0', 'aria-label': 'Assembly' });
  private assembly: Assembly | null = null;
  private selection: [number, number] = [1, 1];
  private request: AbortController | null = null;

  constructor(private readonly load: (signal: AbortSignal) => Promise<Assembly>) {
    super();
    this.addClass('wb-assembly');
    this.node.append(this.heading, this.listing);
  }

  override dispose(): void {
    this.request?.abort();
    super.dispose();
  }

  /** Compile again once typing pauses. An older compile is ended, and its reply never shown. */
  refresh(): void {
    this.request?.abort();
    this.assembly = null;
    if (!this.isHidden) {
      const { signal } = (this.request = new AbortController());
      this.listing.textContent = 'Compiling…';
      setTimeout(() => void this.fetch(signal), PAUSE_MS);
    }
  }

  select(lines: [number, number]): void {
    this.selection = lines;
    if (!this.assembly) {
      return;
    }
    const [first, last] = lines;
    const place = first === last ? `line ${first}` : `lines ${first} to ${last}`;
    const chosen = this.assembly.lines.filter(([line]) => first <= line && line <= last);
    this.heading.textContent = `${this.assembly.arch} · HIP ${place}`;
    this.listing.textContent =
      chosen.map(([line, text]) => `${String(line).padStart(4)}  ${text}`).join('\n') ||
      'No device code here.\nSelect lines of a kernel.';
  }

  private async fetch(signal: AbortSignal): Promise<void> {
    try {
      signal.throwIfAborted();
      const assembly = await this.load(signal);
      signal.throwIfAborted();
      this.assembly = assembly;
      this.select(this.selection);
    } catch (error) {
      if (!signal.aborted) {
        this.listing.textContent = messageOf(error);
      }
    }
  }
}
