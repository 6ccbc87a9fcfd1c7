import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import type { ProgressEvent, TurnEvent } from '../protocol/wire.js';
import { Metronome } from './metronome.js';
import { Pacer } from './pacer.js';
import type { TurnReader } from './turn-request.js';

const LONGEST_WAIT_MS = 50;
const START = { type: 'start', conversationId: 'conversation', agent: 'support' } as const;
const DONE = { type: 'done', content: '' } as const;
const delta = (text: string): ProgressEvent => ({ type: 'delta', text });
const thinking = (text: string): ProgressEvent => ({ type: 'thinking', text });

function paced(metronome = new Metronome()) {
  const writes: { at: number; events: TurnEvent[] }[] = [];
  const write = (events: TurnEvent[]) => void writes.push({ at: Date.now(), events: structuredClone(events) });
  const pacer = new Pacer({ send: write, end: write } as TurnReader, metronome);
  return { pacer, writes, written: () => writes.map(({ events }) => events) };
}

/** Keeps what arrives while it is paused, as the kernel does. */
function socketOf(pacer: Pacer) {
  const unread: ProgressEvent[] = [];
  let paused = false;
  let framesRead = 0;
  const read = () => {
    if (unread.length > 0) socket.reads++;
    framesRead += unread.length;
    for (const event of unread.splice(0)) pacer.push(event);
  };
  const socket = { reads: 0, arrive: (event: ProgressEvent) => unread.push(event) && !paused && read() };
  pacer.source = {
    pause() {
      paused = framesRead > 1;
      framesRead = 0;
      return paused;
    },
    resume() {
      paused = false;
      read();
    },
  };
  return socket;
}

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('the first thought and the first words leave at once, with what was waiting', () => {
  const { pacer, written } = paced();
  for (const event of [START, thinking('a'), thinking('b'), delta('c'), delta('d')]) pacer.push(event);
  expect(written()).toEqual([
    [START, thinking('a')],
    [thinking('b'), delta('c')],
  ]);
});

test('start does not wait for a slow agent', () => {
  const { pacer, written } = paced();
  pacer.push(START);
  jest.advanceTimersByTime(LONGEST_WAIT_MS);
  expect(written()).toEqual([[START]]);
});

test('later deltas are merged, but never across another event', () => {
  const { pacer, written } = paced();
  const call = { type: 'tool_call', id: '1', name: 'search' } as const;
  for (const event of [delta('a'), delta('b'), delta('c'), call, delta('d')]) pacer.push(event);
  jest.advanceTimersByTime(LONGEST_WAIT_MS);
  expect(written()).toEqual([[delta('a')], [delta('bc'), call, delta('d')]]);
});

test('the ending takes along what was waiting, and nothing follows it', () => {
  const { pacer, written } = paced();
  for (const event of [delta('a'), delta('b')]) pacer.push(event);
  pacer.end(DONE);
  jest.runAllTimers();
  expect(written()).toEqual([[delta('a')], [delta('b'), DONE]]);
});

test('all turns share one timer, and an idle service has none', () => {
  const metronome = new Metronome();
  for (let turn = 0; turn < 100; turn++) paced(metronome).pacer.push(START);
  expect(jest.getTimerCount()).toBe(1);
  jest.advanceTimersByTime(2 * LONGEST_WAIT_MS);
  expect(jest.getTimerCount()).toBe(0);
});

test('a source that agrees to pause is read once a beat, but not before the first words', () => {
  const readsFor = (say: typeof delta, pauseMs: number) => {
    const socket = socketOf(paced().pacer);
    for (let count = 0; count < 100; count++) {
      socket.arrive(say('a'));
      jest.advanceTimersByTime(pauseMs);
    }
    return socket.reads;
  };
  expect(readsFor(delta, 3)).toBeLessThan(30);
  expect(readsFor(thinking, 3)).toBe(100);
});

test('whenever turns speak, each keeps its order and no character waits more than 50 ms', () => {
  const step = fc.record({
    turn: fc.nat(2),
    say: fc.constantFrom(delta, thinking),
    pauseMs: fc.oneof(fc.nat(5), fc.nat(60)),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      const metronome = new Metronome();
      const turns = [0, 1, 2].map(() => ({ ...paced(metronome), said: [] as { at: number; event: TurnEvent }[] }));
      const sockets = turns.map(({ pacer }) => socketOf(pacer));
      for (const [index, { turn, say, pauseMs }] of steps.entries()) {
        const character = String.fromCharCode(65 + index);
        turns[turn]!.said.push({ at: Date.now(), event: say(character) });
        sockets[turn]!.arrive(say(character));
        jest.advanceTimersByTime(pauseMs);
      }
      jest.runAllTimers();

      for (const { writes, said } of turns) {
        const heard = writes.flatMap(({ at, events }) =>
          events.flatMap(({ type, text }: any) => Array.from(text, (one) => ({ at, event: { type, text: one } }))),
        );
        expect(heard.map(({ event }) => event)).toEqual(said.map(({ event }) => event));
        expect(heard.filter(({ at }, index) => at - said[index]!.at > LONGEST_WAIT_MS)).toEqual([]);
      }
    }),
  );
});
