import { MainAreaWidget } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';
import { element } from '../dom';
import { portIcon } from '../icon';

/** A project's report in a tab. It runs no script, and its links to lines go to `visit`. */
export function reportTab(name: string, html: string, visit: (path: string, line: number) => void) {
  const frame = element('iframe', { class: 'wb-report', sandbox: 'allow-same-origin' });
  frame.title = `Report on ${name}`;
  frame.srcdoc = html;
  const follow = () => {
    const isLight = document.body.dataset.jpThemeLight !== 'false';
    frame.contentDocument?.documentElement.style.setProperty(
      'color-scheme',
      isLight ? 'light' : 'dark',
    );
  };
  frame.addEventListener('load', () => {
    follow();
    frame.contentDocument?.addEventListener('click', event => {
      const link = (event.target as Element).closest<HTMLElement>('a[data-path]');
      if (link) {
        event.preventDefault();
        visit(link.dataset.path ?? '', Number(link.dataset.line));
      }
    });
  });
  const themes = new MutationObserver(follow);
  themes.observe(document.body, { attributeFilter: ['data-jp-theme-light'] });
  const tab = new MainAreaWidget({ content: new Widget({ node: element('div', {}, frame) }) });
  Object.assign(tab.title, { label: frame.title, icon: portIcon });
  tab.disposed.connect(() => themes.disconnect());
  return tab;
}
