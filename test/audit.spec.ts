import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toRow } from '../src/audit/audit-event.js';
import { AuditTable } from '../src/audit/audit-table.js';
import { formatBlock, RESULT_FENCE } from '../src/protocol/action-blocks.js';
import { awkwardText } from './support/arbitraries.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { SECRET } from './support/service.js';
import { openDatabase } from './support/stores.js';
import { ADMIN_TOKEN } from './support/sign-in.js';
import { atOnce, outcomeOf, refusalOf } from './support/turns.js';
import { until } from './support/until.js';
import { newConversationId, newVisitor, Widget } from './support/widget.js';

const storable = (text: string) => Buffer.from(text).toString().replaceAll('\0', '\ufffd');

describeWith(['redis', 'postgres'], 'the audit log', () => {
  const cluster = useCluster();
  let widget: Widget;
  let conversationId: string;

  beforeEach(async () => {
    widget = await newVisitor(cluster.a);
    conversationId = newConversationId();
  });

  const say = (message: string, fields = {}) => widget.chat({ message, conversationId, ...fields });
  const report = (fields: object) => formatBlock(RESULT_FENCE, fields);

  async function rowsAfter(turns = 1) {
    await cluster.outcomesOf(conversationId, turns);
    return cluster.rowsOf(conversationId);
  }

  test('a turn is two rows that say who, what, how long and at what cost', async () => {
    cluster.simulator.script((run) => run.finish({ content: 'Fine.', usage: { total_tokens: 12 } }));
    const requestId = (await say('Hello', { agent: 'sales' })).headers.get('x-request-id');
    const turn = { agent: 'sales', visitor_id: widget.visitorId, content: null };
    const ending = { outcome: 'done', durationMs: expect.any(Number), usage: { total_tokens: 12 } };
    expect(await rowsAfter()).toMatchObject([
      { ...turn, type: 'turn.started', client_ip: '127.0.0.1', details: { requestId, length: 5 } },
      { ...turn, type: 'turn.ended', details: ending },
    ]);
  });

  test('a turn that fails ends with its code', async () => {
    for (const code of ['POLICY_DENIED', 'INTERNAL']) {
      cluster.simulator.script((run) => run.refuse({ code }));
      await say('Hello');
    }
    expect(await cluster.outcomesOf(conversationId, 2)).toEqual(['POLICY_DENIED', 'run_failed']);
  });

  test('many turns on two replicas are each recorded once', async () => {
    await atOnce(40, async (index) => {
      const visitor = await newVisitor(index % 2 ? cluster.a : cluster.b);
      for (let turn = 0; turn < 3; turn++) await visitor.chat({ message: 'Hello', conversationId });
    });
    expect(await rowsAfter(120)).toHaveLength(240);
  });

  test('reading history is recorded', async () => {
    await widget.history(conversationId);
    const row = await until(async () => (await cluster.rowsOf(conversationId))[0], 'the row');
    expect(row).toMatchObject({ type: 'history.read', agent: 'support', visitor_id: widget.visitorId });
  });

  test('page actions are recorded as the browser reports them, without their results', async () => {
    await say(report({ id: 'call-1', name: 'pay', status: 'denied', error: 'Too dear' }));
    const reported = (await rowsAfter()).filter(({ type }) => type === 'page_action.reported');
    expect(reported.map(({ details }) => details)).toEqual([{ id: 'call-1', name: 'pay', status: 'denied' }]);
  });

  test("a page action's id and name cannot carry prose into the fields that are never erased", async () => {
    await say(report({ id: 'I am Jo of 1 Main Street', name: 'and my card is 4111 1111', status: 'ok' }));
    expect(JSON.stringify(await rowsAfter())).not.toMatch(/Main Street|my card/);
  });

  test('no token, secret or text is readable in Postgres or Redis', async () => {
    cluster.simulator.script('confidential answer');
    cluster.postgres.freeze();
    await say('confidential question', { pageContext: 'confidential context' });
    const inRedis = await cluster.redis.dump();
    cluster.postgres.thaw();
    await rowsAfter();

    for (const stored of [inRedis, await cluster.postgres.dump()]) {
      expect(stored).toContain(conversationId);
      for (const hidden of ['confidential', widget.token!, SECRET, cluster.simulator.token]) {
        expect(stored).not.toContain(hidden);
      }
    }
  });

  test('a flood of refusals is its first request and a count', async () => {
    const replica = await cluster.add();
    const answers = await atOnce(50, () => new Widget(replica).chat('Hello'));
    expect(new Set(answers.map(refusalOf))).toEqual(new Set(['401 unauthorized']));
    await replica.stop();
    const sql = `SELECT client_ip, details FROM audit_events WHERE type = 'request.refused' ORDER BY at`;
    await until(async () => (await cluster.postgres.query(sql)).length > 1, 'the count');
    expect(await cluster.postgres.query(sql)).toMatchObject([
      { client_ip: '127.0.0.1', details: { code: 'unauthorized', route: '/api/dewee/chat', count: 1 } },
      { client_ip: null, details: { code: 'unauthorized', count: 49 } },
    ]);
  });

  test('FOYER_AUDIT_CONTENT adds the text, however hostile', async () => {
    const hostile = `NUL \0 half \ud83d '); DROP TABLE audit_events; -- \\u0000 "},{"id":"forged"\n😀`;
    widget = widget.on(await cluster.add({ FOYER_AUDIT_CONTENT: 'true' }));
    cluster.simulator.script(`Answer: ${hostile}`);
    expect(outcomeOf(await say(hostile))).toBe('done');
    expect((await rowsAfter()).map(({ content }) => content)).toEqual([hostile, `Answer: ${hostile}`].map(storable));
  });

  test('a turn whose ending was lost gets one, when it cannot be running any more', async () => {
    const startedAgo = (turn: string, minutes: number) =>
      cluster.postgres.query(
        `INSERT INTO audit_events (id, at, type, turn_id, conversation_id, visitor_id)
         VALUES ($1 || '.started', now() - $2 * interval '1 minute', 'turn.started', $1, $1, 'visitor')`,
        [turn, minutes],
      );
    await Promise.all([startedAgo('long-lost', 20), startedAgo('still-running', 2)]);
    const { origin } = await cluster.add({ FOYER_ADMIN_TOKENS: `operator=${ADMIN_TOKEN}` });
    expect(await cluster.outcomesOf('long-lost')).toEqual(['lost']);
    const metrics = await fetch(`${origin}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
    expect(await metrics.text()).toContain('foyer_turns_total{outcome="lost",result="failed"} 1');
    expect(await cluster.rowsOf('still-running')).toHaveLength(1);
  });

  describe('its table', () => {
    async function withTable(url: string, use: (table: AuditTable) => Promise<void>) {
      const database = await openDatabase(url);
      await use(new AuditTable(database)).finally(() => database.onApplicationShutdown());
    }

    test('stores any text in any field, once however often it is written', () =>
      withTable(cluster.postgres.url, async (table) => {
        const texts = fc.sample(awkwardText, 400);
        const rows = texts.map((text, index) => {
          const fields = { content: text, actor: text, agent: text, clientIp: text, details: { [text]: text } };
          return toRow({ ...fields, type: 'history.read', id: `${conversationId}.${1000 + index}`, conversationId });
        });
        await table.insert(rows.join('\n'));
        await table.insert([...rows, ...rows].join('\n'));

        const sql = 'SELECT content, actor, details FROM audit_events WHERE conversation_id = $1 ORDER BY id';
        expect(await cluster.postgres.query(sql, [conversationId])).toEqual(
          texts.map(storable).map((text) => ({ content: text, actor: text, details: { [text]: text } })),
        );
      }));

    test('keeps a row that a Latin-1 database refuses, and its neighbours', async () => {
      await cluster.postgres.query(`CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`);
      const url = new URL('latin', cluster.postgres.url).href;
      const rows = ['before', '😀', 'after'].map((content) =>
        toRow({ type: 'turn.started', id: randomUUID(), content }),
      );
      await withTable(url, (table) => table.insert(rows.join('\n')));
      const stored = await cluster.postgres.query('SELECT type, content FROM audit_events ORDER BY 1, 2', [], url);
      expect(stored).toEqual([
        { type: 'audit.unreadable', content: Buffer.from(rows[1]!).toString('base64') },
        { type: 'turn.started', content: 'after' },
        { type: 'turn.started', content: 'before' },
      ]);
    });
  });
});
