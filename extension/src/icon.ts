import { LabIcon } from '@jupyterlab/ui-components';

/** A chip with an arrow through it. */
export const portIcon = new LabIcon({
  name: 'workbench:port',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161" fill-rule="evenodd"
      d="M8 1h2v3h4V1h2v3h4v4h3v2h-3v4h3v2h-3v4h-4v3h-2v-3h-4v3H8v-3H4v-4H1v-2h3v-4H1V8h3V4h4z
         M6 6v12h12V6z M8 11h4V8l4.5 4-4.5 4v-3H8z"/>
  </svg>`,
});
