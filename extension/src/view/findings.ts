import { button, element } from '../dom';
import type { Finding } from '../protocol';
import { describeFinding } from './marks';

/** The findings as a list to step through. */
export class FindingList {
  readonly node = element('ul', { class: 'wb-findings', 'aria-label': 'Findings' });
  private findings: Finding[] = [];
  private current = -1;

  constructor(
    private readonly choose: (finding: Finding) => void,
    private readonly dropHandEdit?: (id: string) => void,
  ) {}

  get isEmpty(): boolean {
    return !this.findings.length;
  }

  show(findings: Finding[]): void {
    if (JSON.stringify(findings) !== JSON.stringify(this.findings)) {
      this.findings = findings;
      this.current = -1;
      this.node.replaceChildren(...findings.map((finding, index) => this.row(finding, index)));
    }
  }

  /** Whether there is any. */
  step(direction: 1 | -1): boolean {
    const { length } = this.findings;
    if (length) {
      const from = this.current < 0 && direction < 0 ? 0 : this.current;
      this.select((from + direction + length) % length);
    }
    return length > 0;
  }

  private select(index: number): void {
    this.node.children[this.current]?.removeAttribute('aria-current');
    this.current = index;
    this.node.children[index].setAttribute('aria-current', 'true');
    this.node.children[index].scrollIntoView({ block: 'nearest' });
    this.choose(this.findings[index]);
  }

  private row(finding: Finding, index: number): HTMLElement {
    const { file, line, handEdit } = finding;
    const { dropHandEdit } = this;
    const place = element('span', { class: 'wb-place' }, file ? `${file}:${line}` : `line ${line}`);
    return element(
      'li',
      {},
      button('wb-finding', () => this.select(index), place, ...describeFinding(finding)),
      handEdit && dropHandEdit && button('wb-button', () => dropHandEdit(handEdit), 'Drop'),
    );
  }
}
