import { randomBytes } from 'node:crypto';
import type { Run } from '../src/simulator/index.js';

/** How the simulated agent answers. It travels as the message. */
export interface Answer {
  chunks: number;
  /** Of a chunk, in characters. Without it, about 10. */
  width?: number;
  /** Makes the message longer. */
  padding?: string;
  /** Between chunks. Without it they all leave at once. */
  pauseMs?: number;
  /** Stop after the first chunk, until `releaseAnswers`. */
  held?: boolean;
  /** Note when each chunk left, for `ageOf`. */
  timed?: boolean;
}

const waiting: (() => void)[] = [];
const sentAt = new Map<string, number>();

/** The tag makes every answer different, so that one visitor's chunk in another's stream is noticed. */
function chunksOf(tag: string, { chunks, width = 0 }: Answer): string[] {
  return Array.from({ length: chunks }, (_, index) => `${tag}:${index};`.padEnd(width, 'x'));
}

/** A message, and the text that must come back. */
export function askFor(answer: Answer): { message: string; expected: string } {
  const tag = randomBytes(3).toString('hex');
  return { message: JSON.stringify({ ...answer, tag }), expected: chunksOf(tag, answer).join('') };
}

export async function benchAgent(run: Run): Promise<void> {
  const { tag, pauseMs, held, timed, ...answer } = JSON.parse(run.text) as Answer & { tag: string };
  for (const [index, chunk] of chunksOf(tag, answer).entries()) {
    if (timed) sentAt.set(chunk, performance.now());
    run.chunk(chunk);
    if (held && index === 0) await new Promise<void>((resolve) => waiting.push(resolve));
    if (pauseMs) await run.sleep(pauseMs);
  }
}

/** The milliseconds since a delta's oldest chunk left the agent. */
export function ageOf(delta: string): number {
  return performance.now() - (sentAt.get(delta.slice(0, delta.indexOf(';') + 1)) ?? NaN);
}

export function releaseAnswers(): void {
  for (const release of waiting.splice(0)) release();
}
