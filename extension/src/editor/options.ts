import { Widget } from '@lumino/widgets';
import { button, element } from '../dom';
import { chip, group } from '../view/chips';
import type { Session } from './session';

/** The check boxes for targets and rules. Rules with nothing to say about the file are put away. */
export class OptionsBar extends Widget {
  private readonly rules = new Map<string, HTMLElement>();
  private readonly more = button('wb-link', () => this.showRules(this.relevant, !this.showsAll));
  private relevant: string[] = [];
  private showsAll = false;
  private bound = '';

  constructor() {
    super();
    this.addClass('wb-options');
  }

  bind(session: Session): void {
    const { settingsFile } = session.opened;
    const state = () => JSON.stringify([session.options, settingsFile]);
    if (state() === this.bound) {
      return; // New boxes would take the focus away.
    }
    this.bound = state();
    this.node.onchange = () => (this.bound = state());
    const scope = `Targets and rules are saved in ${settingsFile}, for all files in its folder.`;
    const targets = session.opened.targets.map(({ name, summary }) =>
      chip(name, summary, session.options.arch.includes(name), on => {
        const isLast = !on && session.options.arch.length === 1;
        if (!isLast) {
          session.setTarget(name, on);
        }
        return on || isLast;
      }),
    );
    const rare = targets.filter((_, index) => {
      const { name, isCommon } = session.opened.targets[index];
      return !isCommon && !session.options.arch.includes(name);
    });
    rare.forEach(one => (one.hidden = true));
    const showRare = () => {
      rare.forEach(one => (one.hidden = false));
      moreTargets.remove();
    };
    const moreTargets = button('wb-link', showRare, `All ${targets.length} targets`);
    for (const rule of session.opened.rules) {
      const set = (on: boolean) => (session.setRule(rule, on), on);
      this.rules.set(rule.id, chip(rule.id, rule.summary, session.isOn(rule), set));
    }
    this.node.replaceChildren(
      group('Targets', [...targets, moreTargets]),
      group('Rules', [
        ...this.rules.values(),
        this.more,
        element('span', { class: 'wb-scope wb-quiet' }, scope),
      ]),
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
