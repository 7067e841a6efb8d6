import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Verdicts } from '../src/editor/verdicts';
import type { Finding } from '../src/protocol';

function verified() {
  const now = { draft: 'text', arguments: '' };
  const verdicts = new Verdicts(() => now);
  const cells = [{ arch: 'gfx942', ok: true, label: 'match', detail: '' }];
  const result = { cells, findings: [{} as Finding], inputs: ['a.cu'], stamp: '1' };
  verdicts.setResult('compile', result, { ...now });
  verdicts.setResult('verify', result, { ...now });
  const stale = () =>
    (['compile', 'verify'] as const).map(job => verdicts.entry(job, 'gfx942')?.stale);
  return { now, verdicts, result, stale };
}

void test('a verdict counts only for the draft that it was made of', () => {
  const { now, verdicts, stale } = verified();
  now.draft = 'other';
  assert.deepEqual([stale(), verdicts.findings], [[true, true], []]);
  now.draft = 'text';
  assert.deepEqual([stale(), verdicts.findings.length], [[false, false], 1]);
});

void test('other arguments outdate what ran, but not a compile', () => {
  const { now, stale } = verified();
  now.arguments = '7';
  assert.deepEqual(stale(), [false, true]);
});

void test('a changed input outdates it, and a new job removes it', () => {
  const { verdicts, result, stale } = verified();
  verdicts.setInputsChanged(result, true);
  assert.deepEqual(stale(), [true, true]);
  verdicts.setLabel('verify', 'cancelled');
  assert.equal(verdicts.entry('verify', 'gfx942')?.ok, null);
  assert.equal(verdicts.entry('compile', 'gfx1100'), undefined);
});
