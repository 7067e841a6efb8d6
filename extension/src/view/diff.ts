import { Change, diff } from '@codemirror/merge';

const LIMITS = { scanLimit: 5000, timeout: 100 };
/** Lines stand in as single characters, which must stay below the surrogates. */
const SYMBOLS = 0xd800;
const LOW_SURROGATE = /[\udc00-\udfff]/;

/**
 * The runs of whole lines that differ. A port changes hundreds of lines a little, which a diff by
 * characters merges into one chunk. Lines that only one text has cannot match, and without them
 * the two texts are nearly equal, so this takes linear time.
 */
export function diffLines(a: string, b: string): Change[] {
  const [linesA, linesB] = [a, b].map(text => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const [startsA, startsB] = [linesA, linesB].map(startsOf);
  const changes: Change[] = [];
  let [nextA, nextB] = [0, 0];
  for (const [i, j] of [...equalLines(linesA, linesB), [linesA.length, linesB.length]]) {
    if (i > nextA || j > nextB) {
      changes.push(new Change(startsA[nextA], startsA[i], startsB[nextB], startsB[j]));
    }
    [nextA, nextB] = [i + 1, j + 1];
  }
  return changes;
}

/** The changes that turn `before` into `after`, small enough to leave the cursor in its place. */
export function patch(before: string, after: string) {
  return diffLines(before, after).map(({ fromA, toA, fromB, toB }) => {
    while (fromA < toA && fromB < toB && before[fromA] === after[fromB]) {
      fromA++;
      fromB++;
    }
    while (fromA < toA && fromB < toB && before[toA - 1] === after[toB - 1]) {
      toA--;
      toB--;
    }
    // A boundary must not fall between the two halves of a character.
    if (LOW_SURROGATE.test(before[fromA] ?? '')) {
      fromA--;
      fromB--;
    }
    if (LOW_SURROGATE.test(before[toA] ?? '')) {
      toA++;
      toB++;
    }
    return { from: fromA, to: toA, insert: after.slice(fromB, toB) };
  });
}

function startsOf(lines: string[]): number[] {
  let offset = 0;
  return [0, ...lines.map(line => (offset += line.length))];
}

function equalLines(linesA: string[], linesB: string[]): [number, number][] {
  const inB = new Set(linesB);
  const shared = [...new Set(linesA)].filter(line => inB.has(line));
  const symbols = new Map(shared.map((line, n) => [line, String.fromCharCode(n % SYMBOLS)]));
  const [keptA, keptB] = [linesA, linesB].map(lines =>
    [...lines.keys()].filter(index => symbols.has(lines[index])),
  );
  const textA = keptA.map(index => symbols.get(linesA[index])).join('');
  const textB = keptB.map(index => symbols.get(linesB[index])).join('');
  const end = new Change(keptA.length, keptA.length, keptB.length, keptB.length);
  const pairs: [number, number][] = [];
  let [i, j] = [0, 0];
  for (const change of [...diff(textA, textB, LIMITS), end]) {
    while (i < change.fromA) {
      pairs.push([keptA[i++], keptB[j++]]);
    }
    [i, j] = [change.toA, change.toB];
  }
  return pairs.filter(([a, b]) => linesA[a] === linesB[b]);
}
