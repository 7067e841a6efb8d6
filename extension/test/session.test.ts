import { ChangeSet } from '@codemirror/state';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { History } from '../src/editor/history';
import { Session } from '../src/editor/session';
import type { Choices, Draft, Opened } from '../src/protocol';
import type { Server } from '../src/server';

interface Asked {
  action: string;
  draft: Draft;
  quick: boolean;
  known?: string[];
  choices: Choices;
  answer(ids?: string[], known?: string[]): Promise<void>;
}

const turn = () => new Promise<void>(resolve => setImmediate(resolve));

function choicesOf(base: string, ids: string[] = []): Choices {
  return { base, hand_edits: ids.map(id => ({ id })), rejections: [], rejected_names: [] };
}

/** A session on "one\n" whose first conversion is in, and a server that answers when told to. */
async function start() {
  const asked: Asked[] = [];
  const ask = (action: string, request: Asked) =>
    new Promise(resolve => {
      const answer = (ids?: string[], known?: string[]) => {
        const text = request.draft?.text ?? '';
        const view = { source: text, output: text.toUpperCase() };
        resolve({ view, choices: choicesOf(text, ids), known });
        return turn();
      };
      asked.push({ ...request, action, answer });
    });
  const options = { arch: ['gfx942'], enable: [], disable: [] };
  const opened = { options, choices: choicesOf('one\n') } as unknown as Opened;
  const session = new Session({ ask } as unknown as Server, () => 'a.cu', opened, 'one\n');
  const shown: string[] = [];
  session.converted.connect((_, { view, quick }) => shown.push(`${quick} ${view.source}`));
  const next = async () => (await turn(), asked.shift()!);
  const type = (from: number, insert: string) => {
    const { text } = session;
    const changes = ChangeSet.of({ from, insert }, text.length);
    session.editSource(text.slice(0, from) + insert + text.slice(from), changes);
  };
  void session.follow();
  await (await next()).answer();
  shown.length = 0;
  return { session, shown, next, type };
}

void test('typing shows the quick result first, and never over the parsed one', async () => {
  const { shown, next, type } = await start();
  type(0, 'a');
  const [quick, parsed] = [await next(), await next()];
  assert.deepEqual([quick.quick, parsed.quick], [true, false]);
  await quick.answer();
  await parsed.answer();
  type(0, 'b');
  const late = await next();
  await (await next()).answer();
  await late.answer();
  assert.deepEqual(shown, ['true aone\n', 'false aone\n', 'false baone\n']);
});

void test('a late reply is dropped, and the next request has all the typing', async () => {
  const { shown, next, type } = await start();
  type(0, 'one\n');
  const quick = await next();
  await next();
  type(8, 'x');
  await quick.answer();
  assert.deepEqual(shown, []);
  assert.deepEqual((await next()).draft.kept, [[0, 4, 4]]);
});

void test('undo takes back a toggle and leaves the typing before it', async () => {
  const { session, next, type } = await start();
  type(0, 'a');
  await next();
  await (await next()).answer();
  const before = session.key;
  session.toggle('change');
  await (await next()).answer(['decision']);
  assert.notEqual(session.key, before);
  session.step('undo');
  assert.deepEqual([session.text, session.key], ['aone\n', before]);
  session.step('redo');
  assert.deepEqual(session.choices.hand_edits, [{ id: 'decision' }]);
});

void test('a save waits for the parse, and has what others saved meanwhile', async () => {
  const { session, next } = await start();
  session.toggle('change');
  const saving = session.save(false);
  const parse = await next();
  assert.deepEqual([parse.quick, parse.known], [false, []]);
  await parse.answer(['mine', 'theirs'], ['theirs']);
  const save = await next();
  assert.deepEqual(
    [save.action, save.known, save.choices.hand_edits.length],
    ['save', ['theirs'], 2],
  );
  assert.ok(session.hasUnsavedChoices);
  await save.answer();
  await saving;
  assert.ok(!session.hasUnsavedChoices);
});

void test('typing is one step of undo until a pause, or another kind of action', () => {
  const history = new History<string>();
  history.record('a', 'source', 1000);
  history.record('b', 'source', 1100);
  history.record('c', 'output', 1200);
  history.record('d', 'output', 9000);
  const undone = ['e', 'd', 'c', 'a'].map(state => history.step('undo', state));
  assert.deepEqual(undone, ['d', 'c', 'a', undefined]);
  history.record('a');
  assert.ok(!history.has('redo'));
});
