import { button, element } from '../dom';
import type { Output, Place } from '../protocol';

/** A piece of a job's output. One that names a place leads there. */
export function outputNode({ stream, text, path, line }: Output, visit: (place: Place) => void) {
  const link = path && button('wb-link', () => visit({ path, line: line ?? 1 }), text);
  return element('span', { class: `wb-${stream}` }, link || text);
}
