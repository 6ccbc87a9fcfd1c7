import { setTimeout as sleep } from 'node:timers/promises';
import { ageOf, askFor, releaseAnswers } from '../agent.js';
import { AGENT, type Side, type Visitor } from '../side.js';
import { type Figures, inParallel, median, newVisitors, type Workload } from '../workload.js';

/** Foyer keeps a visitor's socket between turns, so this decides how often it must connect. */
const TURNS_A_VISITOR = 5;
/** Foyer merges the chunks of 40 ms into one write, so this decides how many it can merge. */
const CHUNK_PAUSE_MS = 20;
const ARRIVAL_GAP_MS = 5;
const SHORT = { chunks: 20 };
const MEMORY_SETTLE_MS = 2000;

export async function takeTurns(side: Side, count: number, resumable?: true): Promise<Figures> {
  const visitors = await newVisitors(side, count);
  const cpu = await side.cpuFor(() =>
    inParallel(visitors, async (visitor) => {
      for (let turn = 0; turn < TURNS_A_VISITOR; turn++) await side.turn({ ...visitor, resumable }, SHORT);
    }),
  );
  return { 'CPU a turn, µs': cpu / (count * TURNS_A_VISITOR) };
}

export const turns: Workload = {
  run: ({ side, sized }) => takeTurns(side, sized(600)),
};

export const ccp: Workload = { ...turns, upstream: 'ccp' };

export async function streamTogether(side: Side, streams: number, chunks: number, resumable?: true): Promise<Figures> {
  const visitors = (await newVisitors(side, streams)).map((visitor) => ({ ...visitor, resumable }));
  const answer = { chunks, pauseMs: CHUNK_PAUSE_MS };
  const cpu = await side.cpuFor(() => Promise.all(visitors.map((visitor) => side.turn(visitor, answer))));
  return { 'CPU a chunk, µs': cpu / (streams * chunks) };
}

export const streams: Workload = {
  run: ({ side, sized }) => streamTogether(side, sized(200), 200),
};

export const resumable: Workload = {
  run: ({ side, sized }) => streamTogether(side, sized(200), 200, true),
};

/** Merging is what makes a chunk cheap, and this is its price. */
export const merging: Workload = {
  alone: true,
  async run({ side, sized }) {
    const ages: number[] = [];
    const listen = async ({ token, conversationId }: Visitor, index: number): Promise<string> => {
      await sleep(index * ARRIVAL_GAP_MS);
      const { message } = askFor({ chunks: 200, pauseMs: CHUNK_PAUSE_MS / 2, timed: true });
      const call = { token, body: { message, agent: AGENT, conversationId } };
      return side.stream('/chat', call, (event) => event.type === 'delta' && ages.push(ageOf(event.text)));
    };
    await Promise.all((await newVisitors(side, sized(100))).map(listen));
    const rank = (share: number): number => ages.toSorted((a, b) => a - b)[Math.ceil(share * ages.length) - 1] ?? NaN;
    return {
      'From agent to visitor, median, ms': rank(0.5),
      'The same, 99th percentile, ms': rank(0.99),
      'The same, longest, ms': rank(1),
    };
  },
};

/** Every socket gets every stream's chunks. That grows with the square of the streams, so the size sets their length. */
export const broadcast: Workload = {
  simulator: { role: 'admin' },
  expectedWarning: /"role":"admin"/,
  run: ({ side, sized }) => streamTogether(side, 30, sized(150)),
};

export const latency: Workload = {
  async run({ side, sized }) {
    const first: number[] = [];
    const later: number[] = [];
    for (const visitor of await newVisitors(side, sized(200))) {
      for (let turn = 0; turn < TURNS_A_VISITOR; turn++) {
        // The pause keeps the simulator, which shares this process, from delaying the reading of the first chunk.
        (turn === 0 ? first : later).push(await side.turn(visitor, { chunks: 1, pauseMs: 2 }));
      }
    }
    return {
      'First delta, ms': median([...first, ...later]),
      "First delta of a visitor's first turn, ms": median(first),
    };
  },
};

/** Resolves once every visitor has had a first chunk, to a function that lets the answers end. */
export async function holdStreams(side: Side, visitors: Visitor[]): Promise<() => Promise<unknown>> {
  const endings: Promise<number>[] = [];
  await inParallel(
    visitors,
    (visitor) =>
      new Promise<void>((streaming, failed) => {
        const ended = side.turn(visitor, { ...SHORT, held: true }, streaming);
        ended.catch(failed);
        endings.push(ended);
      }),
  );
  return () => {
    releaseAnswers();
    return Promise.all(endings);
  };
}

/** Cold, because a process reuses the memory that an earlier round made it take. */
export const memory: Workload = {
  cold: true,
  async run({ side, sized }) {
    await inParallel(await newVisitors(side, 50), (visitor) => side.turn(visitor, SHORT));
    const visitors = await newVisitors(side, sized(2000));
    await sleep(MEMORY_SETTLE_MS);
    const before = side.residentKib();

    const release = await holdStreams(side, visitors);
    await sleep(MEMORY_SETTLE_MS);
    const growth = side.residentKib() - before;

    await release();
    return { 'Memory an open stream, KiB': growth / visitors.length };
  },
};
