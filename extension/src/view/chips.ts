import { element } from '../dom';

export function group(name: string, items: HTMLElement[]): HTMLElement {
  const attributes = { class: 'wb-chips', role: 'group', 'aria-label': name };
  return element('div', attributes, element('b', {}, name), element('div', {}, ...items));
}

/** `set` returns the state that the box ends up in. */
export function chip(name: string, title: string, checked: boolean, set: (on: boolean) => boolean) {
  const box = element('input', { type: 'checkbox' });
  box.checked = checked;
  box.addEventListener('change', () => (box.checked = set(box.checked)));
  return element('label', { class: 'wb-chip', title }, box, name);
}
