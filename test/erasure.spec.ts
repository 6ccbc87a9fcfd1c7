import { beforeAll, describe, expect, test } from '@jest/globals';
import { toRow } from '../src/audit/audit-event.js';
import { AuditTable } from '../src/audit/audit-table.js';
import { newId } from '../src/platform/ids.js';
import { subjectDigest } from '../src/platform/keys/pseudonyms.js';
import { admin, ADMINS } from './audit-support.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { callBlock, Desk } from './support/desk.js';
import { modelSettings } from './support/model.js';
import { ResumableTurn } from './support/resumable.js';
import { SECRET, useService } from './support/service.js';
import {
  AUDITOR_TOKEN,
  ccpSettings,
  cookieSite,
  newSubject,
  revoke,
  signIn,
  signInSettings,
} from './support/sign-in.js';
import { useStandIn } from './support/stand-in.js';
import { openDatabase } from './support/stores.js';
import { openTurn, outcomeOf, refusalOf } from './support/turns.js';
import { until } from './support/until.js';
import { newConversationId, newVisitor, type Widget } from './support/widget.js';

type Place = { origin: string };

const site = useStandIn(cookieSite);
const erase = async (place: Place, body: object) => (await admin(place, '/people/erase', { body })).body;
const verdictOf = async (place: Place) => (await admin(place, '/audit/verify', { body: {} })).body.at(-1).verdict;
const gapsIn = ({ remaining }: any) => remaining.map(({ what, retry }: any) => (retry ? `retry ${what}` : what));

async function exported(place: Place, body: object, kind: string): Promise<any[]> {
  const records = (await admin(place, '/people/export', { body })).body;
  return records.filter((record: any) => record.kind === kind).map(({ data }: any) => data);
}

async function talk(widget: Widget, message = 'My secret'): Promise<string> {
  const conversationId = newConversationId();
  expect(outcomeOf(await widget.chat({ message, conversationId }))).toBe('done');
  return conversationId;
}

describeWith(['redis', 'postgres'], 'erasing a person', () => {
  const cluster = useCluster((simulator) => ({
    ...signInSettings(simulator, site),
    FOYER_AUDIT_CONTENT: 'true',
    FOYER_BUDGET_VISITOR: '1M',
    FOYER_BUDGET_ANONYMOUS: '1M',
  }));

  async function everythingStored(): Promise<string> {
    return (await cluster.redis.dump()) + (await cluster.postgres.dump());
  }

  test('stops an anonymous visitor on another replica, and leaves nothing of them and all of others', async () => {
    const [widget, other] = [await newVisitor(cluster.b), await newVisitor(cluster.b)];
    const [theirs, kept] = [await talk(widget, 'I am Jo'), await talk(other, 'I am Kim')];
    const running = await ResumableTurn.open(cluster.simulator, widget);
    const { visitorId } = widget;

    const report = await erase(cluster.a, { visitorId });
    expect(report).toMatchObject({ visitorIds: [visitorId], stoppedTurns: 1, erased: { auditRows: 4 } });
    expect(report.erased.upstreamConversations).toBeGreaterThanOrEqual(1);
    expect(gapsIn(report)).toEqual(['upstream_records']);
    expect(await running.tab.outcome()).toBe('cancelled');
    expect([cluster.simulator.history(theirs).length, cluster.simulator.history(kept).length]).toEqual([0, 2]);

    expect(refusalOf(await widget.history(theirs))).toBe('401 unauthorized');
    expect((await widget.session()).body.visitorId).not.toBe(visitorId);
    await cluster.outcomesOf(await talk(other));
    const stored = await everythingStored();
    for (const gone of [visitorId, 'I am Jo', `log:${running.turnId}`]) expect(stored).not.toContain(gone);
    for (const there of [`visitor:${other.visitorId}`, 'I am Kim']) expect(stored).toContain(there);
    expect(await cluster.outcomesOf(running.conversationId)).toEqual(['cancelled']);
    expect(await verdictOf(cluster.b)).toMatchObject({ intact: true, erasedRows: 4 });
    const { events } = (await admin(cluster.a, '/audit?type=erasure.ended')).body;
    expect(events).toMatchObject([{ actor: 'shop', details: { erased: report.erased } }]);
  });

  test('by subject ends their tokens and revocation, and lets them start afresh', async () => {
    const { subject } = await signIn(cluster.b);
    await revoke(cluster.a, subject);
    const user = await signIn(cluster.b, subject);
    const conversationId = await talk(user);
    const turn = await openTurn(user, cluster.simulator);

    const report = await erase(cluster.a, { subject });
    expect(report).toMatchObject({ visitorIds: [user.visitorId], stoppedTurns: 1 });
    expect(gapsIn(report)).toEqual(['upstream_records']);
    expect(outcomeOf(await turn.answer)).toBe('cancelled');
    expect(refusalOf(await user.chat('Hello'))).toBe('401 unauthorized');
    await cluster.outcomesOf(await talk(await newVisitor(cluster.b)));
    const stored = await everythingStored();
    for (const gone of [user.visitorId, subjectDigest(SECRET, subject)]) expect(stored).not.toContain(gone);

    const again = await signIn(cluster.a, subject);
    expect((await again.history(conversationId)).body.messages).toEqual([]);
    const later = await talk(again);
    await cluster.outcomesOf(later);
    expect((await cluster.rowsOf(later)).map((row) => row.visitor_id)).toEqual([user.visitorId, user.visitorId]);
  });

  test('rows that were held up land without them', async () => {
    const { subject, visitorId } = await signIn(cluster.a);
    const conversationId = newConversationId();
    const person = { conversationId, visitorId, clientIp: '192.0.2.1', content: 'Late' };
    const [early, turnId] = [toRow({ type: 'history.read', ...person }), newId()];
    await erase(cluster.a, { subject });

    const database = await openDatabase(cluster.postgres.url);
    await new AuditTable(database).insert(`${early}\n${toRow({ type: 'turn.ended', turnId, ...person })}`);
    await database.onApplicationShutdown();
    const nobody = { visitor_id: null, client_ip: null, content: null };
    expect(await cluster.rowsOf(conversationId)).toMatchObject([nobody, nobody]);
  });

  test('whom the upstream does not sign in and no audit row names, goes by their receipts or says that it cannot', async () => {
    const subject = newSubject();
    cluster.simulator.inject('identity.exchange', { code: 'INTERNAL' });
    expect(gapsIn(await erase(cluster.a, { subject }))).toContain('retry visitor_id');
    expect(await exported(cluster.a, { subject }, 'gap')).toContainEqual(
      expect.objectContaining({ what: 'visitor_id' }),
    );

    await cluster.postgres.query(
      `INSERT INTO dispatches (id, version, fingerprint, project, environment, capability, effect, sealed_args, status,
         overdue_at, visitor_id, subject_digest)
       VALUES ('old', 1, '', 'shop', 'prod', 'orders.get', 'read', 'sealed', 'ok', now(), 'long-gone', $1)`,
      [subjectDigest(SECRET, subject)],
    );
    const report = await erase(cluster.a, { subject });
    expect(report).toMatchObject({ visitorIds: ['long-gone'], erased: { receipts: 1 } });
    expect(gapsIn(report)).toEqual(['upstream_records', 'retry upstream_transcripts', 'runner_records']);
  });

  test('says what the upstream and Redis kept, and a second try gets it', async () => {
    const widget = await newVisitor(cluster.a);
    const [{ visitorId }, conversationId] = [widget, await talk(widget)];
    await cluster.outcomesOf(conversationId);
    cluster.simulator.inject('sessions.delete', { code: 'INTERNAL' }, { times: 1 });
    cluster.redis.freeze();
    const first = await erase(cluster.a, { visitorId });
    expect(gapsIn(first)).toEqual([
      'retry queued_rows',
      'upstream_records',
      'retry upstream_transcripts',
      'retry redis',
    ]);
    expect(first.remaining[2].conversations).toEqual([{ visitorId, agent: 'support', conversationId }]);
    expect(first.erased).toMatchObject({ auditRows: 2, upstreamConversations: 0, redisKeys: 0 });

    cluster.redis.thaw();
    await until(async () => (await (await fetch(`${cluster.a.origin}/readyz`)).text()).includes('"ready"'), 'Redis');
    const second = await erase(cluster.a, { visitorId });
    expect(gapsIn(second)).toEqual(['upstream_records']);
    expect(second.erased).toMatchObject({ auditRows: 0, upstreamConversations: 1, redisKeys: 2 });
  });

  test("with an admin's gateway token, counts and deletes only what is theirs", async () => {
    cluster.simulator.configure({ role: 'admin' });
    const [widget, other] = [await newVisitor(cluster.a), await newVisitor(cluster.a)];
    const [, kept] = [await talk(widget), await talk(other)];
    cluster.simulator.script((run) => run.refuse({ code: 'POLICY_DENIED' }));
    await widget.chat('Never stored');
    expect((await erase(cluster.a, { visitorId: widget.visitorId })).erased.upstreamConversations).toBe(1);
    expect(cluster.simulator.history(kept)).toHaveLength(2);
  });

  test('an export has their rows, once each, and their conversations', async () => {
    const user = await signIn(cluster.a);
    const conversationId = await talk(user);
    await talk(await signIn(cluster.a));
    await revoke(cluster.a, user.subject);
    const who = { subject: user.subject };
    const rows = (await exported(cluster.a, who, 'audit')).filter(({ type }) => type !== 'person.exported');
    expect(rows.map(({ type, clientIp }) => `${type} ${clientIp}`)).toEqual([
      'turn.ended undefined',
      'turn.started 127.0.0.1',
      'identity.signed_in 127.0.0.1',
      'identity.revoked undefined',
    ]);
    expect(await exported(cluster.b, who, 'conversation')).toMatchObject([
      { conversationId, messages: [{ content: 'My secret' }, { content: 'Fine.' }] },
    ]);
  });

  test('an export that finds nothing does not put them back', async () => {
    const user = await signIn(cluster.a);
    await talk(user);
    const who = { subject: user.subject };
    const exports = async () => (await admin(cluster.a, '/audit?type=person.exported')).body.events;
    const exportRow = async () => {
      const { length } = await exports();
      await exported(cluster.a, who, 'audit');
      await until(async () => (await exports()).length > length, 'the row of the export');
      return (await exports())[0];
    };
    await erase(cluster.a, who);
    const row = await exportRow();
    expect([row.actor, row.visitorId, row.subjectDigest]).toEqual(['shop', undefined, undefined]);

    await talk(await signIn(cluster.a, user.subject));
    expect(await exportRow()).toMatchObject({ visitorId: user.visitorId });
  });

  test.each(['anonymous', 'messages'])('the word %s, as a visitor id, takes no key of others', async (visitorId) => {
    await talk(await newVisitor(cluster.a));
    expect(await cluster.redis.command('KEYS', `*:${visitorId}*`)).not.toEqual([]);
    expect((await erase(cluster.a, { visitorId })).erased.redisKeys).toBe(0);
  });

  test.each(['export', 'erase'])('%s takes the admin scope, and exactly one id', async (verb) => {
    const call = async (body: object, token?: string) =>
      (await admin(cluster.a, `/people/${verb}`, { body, token })).code;
    expect(await call({ subject: 'a' }, AUDITOR_TOKEN)).toBe('forbidden');
    for (const body of [{}, { subject: ' ' }, { visitorId: '*' }, { subject: 'a', visitorId: 'abcdefgh' }])
      expect(await call(body)).toBe('bad_request');
  });
});

describe('erasing a person, on a model and the embedded database', () => {
  const service = useService({
    env: (simulator) => ({
      ...modelSettings(simulator, { support: 'actions: text' }),
      ...ADMINS,
      FOYER_AUTH_URL: `${site.origin}/me`,
    }),
  });
  const desk = new Desk(service);
  beforeAll(() => desk.open());

  test('covers transcripts, receipts and approvals, and a late result is not stored', async () => {
    const { replica } = service;
    const user = await signIn(replica);
    let finish!: (result: string) => void;
    desk.reset();
    desk.agent(callBlock('orders.get', { id: '7' }), 'It has shipped.');
    await desk.ask(user);
    desk.agent(callBlock('orders.refund', { id: '7', amount: 5 }), 'Refunded.');
    desk.answer = () => new Promise((resolve) => (finish = resolve));
    const { approval, answer } = await desk.askUntilApproval(user);
    await desk.decide(user, approval, true);
    await until(() => desk.dispatched.length === 2, 'the refund');

    const who = { visitorId: user.visitorId };
    const args = { id: '7', customerId: user.subject };
    expect(await exported(replica, who, 'receipt')).toMatchObject([
      { args, outcome: { result: { got: args } } },
      { capability: 'orders.refund', status: null },
    ]);
    expect(await exported(replica, who, 'approval')).toMatchObject([{ state: 'approved', proposal: { args } }]);
    const exchanges = await exported(replica, who, 'exchange');
    expect(exchanges).toMatchObject([{ message: 'Hello' }, { answer: 'It has shipped.' }, { message: 'Hello' }]);

    const report = await erase(replica, who);
    expect(report).toMatchObject({ stoppedTurns: 1, erased: { exchanges: 3, receipts: 2, approvals: 1 } });
    expect(gapsIn(report)).toEqual(['upstream_records', 'runner_records']);
    expect(outcomeOf(await answer)).toBe('cancelled');
    finish('Paid back to Jo');
    await desk.settled();
    const receipts = [
      await admin(replica, '/dispatches'),
      await admin(replica, `/dispatches/${desk.dispatched[1].id}`),
    ];
    expect(JSON.stringify(receipts)).not.toMatch(new RegExp(`Paid back|${user.subject}|${user.visitorId}`));
    expect((await admin(replica, `/audit?visitorId=${user.visitorId}`)).body.events).toEqual([]);
    expect((await (await signIn(replica, user.subject)).history(desk.conversationId)).body.messages).toEqual([]);
    expect(await verdictOf(replica)).toMatchObject({ intact: true });
  });
});

describe('erasing a person, on CCP', () => {
  const service = useService({
    env: (simulator) => ({ ...ccpSettings(simulator), ...signInSettings(simulator, site) }),
  });

  test('exports their transcripts, and names those that it cannot delete', async () => {
    const user = await signIn(service.replica);
    const conversationId = await talk(user);
    const [conversation] = await exported(service.replica, { subject: user.subject }, 'conversation');
    expect(conversation.messages[0]).toMatchObject({ content: 'My secret' });
    expect((await erase(service.replica, { subject: user.subject })).remaining[1]).toMatchObject({
      what: 'upstream_transcripts',
      retry: false,
      conversations: [{ visitorId: user.visitorId, conversationId }],
    });

    // Now the log no longer names the conversation, as after retention, and CCP has it still.
    const who = { subject: user.subject };
    const both = ['upstream_records', 'upstream_transcripts'];
    expect(gapsIn(await erase(service.replica, who))).toEqual(both);
    expect(gapsIn({ remaining: await exported(service.replica, who, 'gap') })).toEqual(both);
  });
});
