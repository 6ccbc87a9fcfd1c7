import { setMaxListeners } from 'node:events';
import type { Round, RoundOutcome } from '../../gateway/gateway.js';
import { isSilent } from '../../gateway/silence.js';
import type { ActionCall } from '../../protocol/action-blocks.js';
import { FoyerError } from '../../protocol/errors.js';
import type { Usage } from '../../protocol/wire.js';
import { tokensIn } from '../cost.js';
import { readRunnerCalls, withoutCalls } from './call-gate.js';

/** Of calls and their results. The answer to the last results is one round more. */
export const MAX_CALL_ROUNDS = 5;

export interface ChainOutcome extends RoundOutcome {
  /** Of the rounds that were answered, when a later one failed. */
  usage?: Usage;
  unreportedRounds?: number;
  /** A runner may have made a change. */
  acted?: boolean;
}

export interface Link extends RoundOutcome {
  /** For runners. None unless the round was answered, and the turn may go on. */
  calls: ActionCall[];
}

/** Several rounds that pass for one: their words are joined, their usage is summed, and a stop reaches the latest. */
export class RoundChain implements Round {
  readonly outcome: Promise<ChainOutcome>;
  /** What the visitor has been told in each round that said anything. */
  readonly said: string[] = [];
  private readonly stopping = new AbortController();
  private current?: Round;
  private answers = 0;
  private usage?: Usage;
  private unreportedRounds = 0;

  /** `play` follows one round after another, and ends with the outcome of the last. It never rejects. */
  constructor(play: (chain: RoundChain) => Promise<ChainOutcome>) {
    // Each of a turn's calls listens for it.
    setMaxListeners(0, this.signal);
    this.outcome = play(this).then((last) => {
      const { usage, unreportedRounds } = this;
      const result = last.result instanceof FoyerError ? last.result : { content: this.said.join('\n\n'), usage };
      return { ...last, result, usage, unreportedRounds };
    });
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** The number of the round that comes next, from 1. */
  get next(): number {
    return this.answers + 1;
  }

  async follow(round: Round): Promise<Link> {
    this.current = round;
    const outcome = await round.outcome;
    this.current = undefined;
    const { result } = outcome;
    if (result instanceof FoyerError) return { ...outcome, calls: [] };

    const words = withoutCalls(result.content);
    if (words && !isSilent(words)) this.said.push(words);
    this.usage = sum(this.usage, result.usage);
    if (!tokensIn(result.usage)) this.unreportedRounds++;
    const mayGoOn = ++this.answers <= MAX_CALL_ROUNDS && !this.signal.aborted;
    return { ...outcome, calls: mayGoOn ? readRunnerCalls(result.content) : [] };
  }

  abort(): void {
    this.stopping.abort();
    this.current?.abort();
  }

  detach(): void {
    this.stopping.abort();
    this.current?.detach();
  }

  pause(): boolean {
    return this.current?.pause?.() ?? false;
  }

  resume(): void {
    this.current?.resume?.();
  }
}

function sum(first: Usage | undefined, second: Usage | undefined): Usage | undefined {
  if (!first || !second) return first ?? second;
  const totals = new Map(Object.entries(first));
  for (const [name, count] of Object.entries(second)) totals.set(name, (totals.get(name) ?? 0) + count);
  return Object.fromEntries(totals);
}
