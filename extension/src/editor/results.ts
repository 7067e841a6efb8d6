import { Widget } from '@lumino/widgets';
import { element } from '../dom';
import type { Cell, Job, Output } from '../protocol';

const JOBS: Job[] = ['compile', 'run', 'verify'];
const MOST_CHARACTERS = 200_000;

type Entry = Omit<Cell, 'ok'> & { ok: boolean | null; stale?: boolean };

/** The grid of verdicts by target, and the output of the last job. */
export class Results extends Widget {
  private readonly grid = element('table', { class: 'wb-grid', 'aria-label': 'Verdicts' });
  private readonly log = element('pre', { class: 'wb-log', role: 'log', tabindex: '0' });
  private readonly entries = new Map<string, Entry>();
  private targets: string[] = [];
  private characters = 0;
  private scrolling = false;

  constructor() {
    super();
    this.addClass('wb-results');
    this.log.setAttribute('aria-label', 'Output');
    this.node.append(element('div', {}, this.grid), this.log);
  }

  setTargets(targets: string[]): void {
    this.targets = targets;
    this.draw();
  }

  clearLog(): void {
    this.log.replaceChildren();
    this.characters = 0;
  }

  /** Give every target the same entry, which is neither a pass nor a failure. */
  fill(job: Job, label: string): void {
    const entries = this.targets.map(arch => ({ arch, ok: null, label, detail: '' }));
    this.finish(job, entries);
  }

  finish(job: Job, entries: Entry[]): void {
    entries.forEach(entry => this.entries.set(`${job} ${entry.arch}`, entry));
    this.draw();
    this.scroll(); // A wider grid wraps the log anew.
  }

  /** Show `job` as at work, with the time that it has taken, until `work` ends. */
  async during(job: Job, work: Promise<void>): Promise<void> {
    const start = Date.now();
    const timer = setInterval(() => {
      const label = `working, ${Math.round((Date.now() - start) / 1000)} s`;
      this.entries.forEach((entry, key) => {
        if (key.startsWith(job) && entry.label.startsWith('working')) {
          entry.label = label;
        }
      });
      this.draw();
    }, 1000);
    await work.finally(() => clearInterval(timer));
  }

  /** The verdicts so far are about other text than that in the editor. */
  outdate(): void {
    this.entries.forEach(entry => (entry.stale = entry.ok !== null));
    this.draw();
  }

  write({ stream, text }: Output): void {
    this.log.append(element('span', { class: `wb-${stream}` }, text));
    this.characters += text.length;
    while (this.characters > MOST_CHARACTERS && this.log.childNodes.length > 1) {
      this.characters -= this.log.firstChild?.textContent?.length ?? 0;
      this.log.firstChild?.remove();
    }
    this.scroll();
  }

  /** Show the start of the verdicts, or with none, the newest output. */
  private scroll(): void {
    if (!this.scrolling) {
      this.scrolling = true;
      requestAnimationFrame(() => {
        this.scrolling = false;
        const verdict = this.log.querySelector<HTMLElement>('.wb-verdict');
        this.log.scrollTop = verdict ? verdict.offsetTop - 4 : this.log.scrollHeight;
      });
    }
  }

  protected override onResize(): void {
    this.scroll();
  }

  private draw(): void {
    const head = ['target', ...JOBS].map(name => element('th', { scope: 'col' }, name));
    const rows = this.targets.map(arch => {
      const cells = JOBS.map(job => cell(job, this.entries.get(`${job} ${arch}`)));
      return element('tr', { 'data-arch': arch }, element('th', { scope: 'row' }, arch), ...cells);
    });
    this.grid.replaceChildren(element('tr', {}, ...head), ...rows);
  }
}

function cell(job: Job, entry?: Entry): HTMLElement {
  if (!entry || entry.ok === null) {
    return element('td', { 'data-job': job, class: 'wb-quiet' }, entry?.label ?? '–');
  }
  const style = entry.stale ? 'wb-quiet' : entry.ok ? 'wb-good' : 'wb-error';
  const text = `${entry.ok ? '✔' : '✖'} ${entry.label}${entry.stale ? ' (out of date)' : ''}`;
  return element('td', { 'data-job': job, class: style, title: entry.detail }, text);
}
