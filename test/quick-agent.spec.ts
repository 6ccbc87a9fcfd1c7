import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { type Simulator, startSimulator } from '../src/simulator/index.js';
import { describeWith } from './support/describe-with.js';
import { LOOPBACK } from './support/ports.js';
import { createPrivateCa, startTlsFront, type TlsFront } from './support/private-ca.js';
import { type Replica, startReplica } from './support/replica.js';
import { settingsFor } from './support/service.js';
import { openTurn, outcomeOf } from './support/turns.js';
import { until } from './support/until.js';
import { newConversationId, newVisitor } from './support/widget.js';

const WORDS = Array.from({ length: 60 }, (_, index) => `wörd${index}🙂`).join(' ');
const textOf = (events: any[]) => events.map(({ type, text }) => (type === 'delta' ? text : '')).join('');

for (const scheme of ['ws', 'wss']) {
  describeWith(['openssl'], `an agent so quick that its socket is read only on the beat, over ${scheme}`, () => {
    let simulator: Simulator;
    let front: TlsFront;
    let replica: Replica;

    beforeAll(async () => {
      const ca = createPrivateCa();
      simulator = await startSimulator({ rateLimitRpm: 0 });
      front = await startTlsFront(simulator.url, ca.issue(LOOPBACK));
      const url = scheme === 'wss' ? front.origin : simulator.url;
      replica = await startReplica(settingsFor(simulator, { DEWEE_GATEWAY_URL: url, NODE_EXTRA_CA_CERTS: ca.file }));
    });

    afterAll(async () => {
      await replica.stop();
      await Promise.all([front.stop(), simulator.close()]);
    });

    test('answers that run side by side arrive whole, with a frame larger than a read among them', async () => {
      const answers = ['a', 'é', '🙂'].map(async (letter) => {
        const turn = await openTurn(await newVisitor(replica), simulator);
        const text = [WORDS, letter.repeat(100_000), WORDS];
        await turn.run.stream(WORDS, 3);
        turn.run.chunk(text[1]!);
        await turn.run.stream(WORDS, 3);
        expect(textOf((await turn.finish()).events)).toBe(text.join(''));
      });
      await Promise.all(answers);
    });

    test('its last words arrive although it then falls silent, and the socket serves the next turn', async () => {
      const [widget, conversationId] = [await newVisitor(replica), newConversationId()];
      const events: any[] = [];
      const started = simulator.nextRun(conversationId);
      const answer = widget.chat({ message: 'Hello', conversationId }, { onEvent: (event) => events.push(event) });
      const run = await started;
      await run.stream(WORDS, 3);
      await until(() => textOf(events) === WORDS, 'the last words');
      await run.stream(WORDS, 3);
      run.finish();
      await answer;

      expect(outcomeOf(await widget.chat({ message: 'Again', conversationId }))).toBe('done');
      expect(
        simulator.records.connects.filter(({ user_id }) => String(user_id).endsWith(widget.visitorId)),
      ).toHaveLength(1);
    });

    test('a broken socket ends the turn', async () => {
      const turn = await openTurn(await newVisitor(replica), simulator);
      await turn.run.stream(WORDS, 3);
      turn.run.cutSocket();
      expect(outcomeOf(await turn.answer)).toBe('gateway_error');
    });
  });
}
