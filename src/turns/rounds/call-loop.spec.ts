import { expect, test } from '@jest/globals';
import type { RunnerResult } from '../../page-actions/runner-block.js';
import { formatBlock } from '../../protocol/action-blocks.js';
import { type ErrorCode, FoyerError } from '../../protocol/errors.js';
import { CallLoop } from './call-loop.js';
import { RoundChain } from './round-chain.js';

const CALL = formatBlock('foyer-action', { id: 'a', name: 'orders.refund', args: {} });
const nothing = async () => undefined;

/** One call whose runner answers `result`, on an upstream that refuses what `objection` has a code for. */
async function play(result: string, objection: (result: RunnerResult) => ErrorCode | false) {
  const sent: RunnerResult[] = [];
  const answerTo = ([told]: RunnerResult[] = []) => {
    if (!told) return { content: CALL };
    sent.push(told);
    const code = objection(told);
    return code ? new FoyerError(code, { retryAfterMs: 1 }) : { content: 'Done.' };
  };
  const gateway: any = {
    check: nothing,
    startRound: ({ input }: any) => ({ outcome: Promise.resolve({ result: answerTo(input.results) }) }),
  };
  const toolbox: any = {
    confirmHeard: nothing,
    run: async ({ id, name }: any) => ({ id, name, status: 'ok', result }),
  };
  const request: any = { conversation: {}, input: { text: 'Hello' } };
  const host: any = { progress: nothing };
  const outcome = await new RoundChain((chain) => new CallLoop(chain, gateway, toolbox, request, host, nothing).play())
    .outcome;
  return { sent, answer: outcome.result };
}

test('a result that the upstream finds too long is shorter each time', async () => {
  const { sent, answer } = await play('x'.repeat(1_000_000), ({ excerpt }) => excerpt!.length > 3000 && 'too_long');
  expect(sent.map(({ excerpt }) => excerpt!.length)).toEqual([24_000, 8000, 2666]);
  expect(answer).toMatchObject({ content: 'Done.' });
});

test('of a result that a filter objects to, the agent still hears the status', async () => {
  const { sent, answer } = await play('rude', ({ result }) => result === 'rude' && 'POLICY_DENIED');
  expect(sent.at(-1)).toEqual({
    id: 'a',
    name: 'orders.refund',
    status: 'ok',
    note: expect.stringContaining('content'),
  });
  expect(answer).toMatchObject({ content: 'Done.' });
});
