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
    private readonly settle?: (id: string, insist: boolean) => void,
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
    const { file, line, outputLine, byHand, conflict } = finding;
    const { settle } = this;
    const place = file ? `${file}:${line}` : byHand ? `port, line ${outputLine}` : `line ${line}`;
    const parts = [element('span', { class: 'wb-place' }, place), ...describeFinding(finding)];
    const action = (label: string, insist: boolean) =>
      conflict && settle && button('wb-button', () => settle(conflict.id, insist), label);
    return element(
      'li',
      {},
      button('wb-finding', () => this.select(index), ...parts),
      conflict?.canInsist && action('Use it here', true),
      action('Drop', false),
    );
  }
}

/** Errors come first. Of findings that say the same, the first stays. */
export function withoutRepeats(findings: Finding[]): Finding[] {
  const seen = new Set<string>();
  const key = ({ file, line, message, conflict }: Finding) =>
    `${file}:${line}:${message}:${conflict?.id}`;
  const rank = ({ severity }: Finding) => ['error', 'warning', 'note'].indexOf(severity);
  return findings
    .filter(one => !seen.has(key(one)) && seen.add(key(one)))
    .sort((one, other) => rank(one) - rank(other));
}
