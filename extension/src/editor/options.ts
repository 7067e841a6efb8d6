import { Widget } from '@lumino/widgets';
import { button, element } from '../dom';
import type { Session } from './session';

/** The check boxes for targets and rules. Rules with nothing to say about the file are put away. */
export class OptionsBar extends Widget {
  private readonly rules = new Map<string, HTMLElement>();
  private readonly more = button('wb-link', () => this.showRules(this.relevant, !this.showsAll));
  private relevant: string[] = [];
  private showsAll = false;

  constructor() {
    super();
    this.addClass('wb-options');
  }

  bind(session: Session): void {
    const targets = session.opened.targets.map(({ name, summary }) =>
      chip(name, summary, session.draft.options.arch.includes(name), on => {
        const isLast = !on && session.draft.options.arch.length === 1;
        if (!isLast) {
          session.setTarget(name, on);
        }
        return on || isLast;
      }),
    );
    for (const rule of session.opened.rules) {
      const set = (on: boolean) => (session.setRule(rule, on), on);
      this.rules.set(rule.id, chip(rule.id, rule.summary, session.isOn(rule), set));
    }
    this.node.replaceChildren(
      group('Targets', targets),
      group('Rules', [...this.rules.values(), this.more]),
    );
    this.showRules(this.relevant);
  }

  showRules(relevant: string[], all = this.showsAll): void {
    this.relevant = relevant;
    this.showsAll = all;
    for (const [id, node] of this.rules) {
      node.hidden = !all && !relevant.includes(id);
    }
    this.more.textContent = all ? 'Only those for this file' : `All ${this.rules.size} rules`;
    this.more.setAttribute('aria-expanded', String(all));
  }
}

function group(name: string, items: HTMLElement[]): HTMLElement {
  const attributes = { class: 'wb-chips', role: 'group', 'aria-label': name };
  return element('div', attributes, element('b', {}, name), element('div', {}, ...items));
}

/** `set` returns the state that the box ends up in. */
function chip(name: string, title: string, checked: boolean, set: (on: boolean) => boolean) {
  const box = element('input', { type: 'checkbox' });
  box.checked = checked;
  box.addEventListener('change', () => (box.checked = set(box.checked)));
  return element('label', { class: 'wb-chip', title }, box, name);
}
