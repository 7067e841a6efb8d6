import assert from 'node:assert/strict';
import { test } from 'node:test';
import { patch } from '../src/view/diff';

void test('a patch gives the other text, and never splits a character', () => {
  const parts = ['a\n', 'b\n', '\n', 'a', '😀', '😁'];
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48271) % 0x7fffffff) % below;
  const text = () => Array.from({ length: random(12) }, () => parts[random(parts.length)]).join('');
  for (let round = 0; round < 500; round++) {
    const [before, after] = [text(), text()];
    let result = before;
    for (const { from, to, insert } of patch(before, after).reverse()) {
      assert.equal(Buffer.from(insert).toString(), insert);
      result = result.slice(0, from) + insert + result.slice(to);
    }
    assert.equal(result, after);
  }
});
