import { beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { admin } from './audit-support.js';
import { foyer } from './cli-support.js';
import { enrol, useRunners } from './runners-support.js';
import { type Cluster, useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { callBlock, CONNECTORS, Desk, GRANTS, resultsIn } from './support/desk.js';
import { scratchFolder } from './support/process.js';
import {
  ADMIN_TOKEN,
  AUDITOR_TOKEN,
  cookieOf,
  cookieSite,
  newSubject,
  revoke,
  signIn,
  signInSettings,
} from './support/sign-in.js';
import { always, useStandIn } from './support/stand-in.js';
import { resume, send } from './support/tab.js';
import { atOnce, outcomeOf, refusalOf, sentTo, tally } from './support/turns.js';
import { until } from './support/until.js';
import { newVisitor } from './support/widget.js';

const REFUND = callBlock('orders.refund', { id: '7', amount: 20 });
const CLOSE = callBlock('orders.close', {});
const TICKET = callBlock('tickets.open', { text: 'Broken' });
const LAPSE_MS = 40_000;

describeWith(['redis', 'postgres'], 'grants and approvals on two replicas', () => {
  const site = useStandIn(cookieSite);
  const hooks = useStandIn(always(200));
  const cluster: Cluster = useCluster((simulator) => ({
    ...signInSettings(simulator, site),
    FOYER_AUTH_CLAIMS: 'plan',
    FOYER_WEBHOOK_URL: hooks.origin,
    FOYER_WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 7).toString('base64')}`,
  }));
  // The runner is on `b`, and visitors chat on `a`.
  const desk = new Desk({
    get replica() {
      return cluster.b;
    },
    get simulator() {
      return cluster.simulator;
    },
  });
  const join = useRunners();
  beforeAll(() => desk.open());
  beforeEach(() => desk.reset());

  const sent = () => sentTo(cluster.simulator, desk.conversationId);
  const told = () => resultsIn(sent().at(-1))[0];
  const cwd = scratchFolder('grants').path;
  const command = (...args: string[]) =>
    foyer(args, { cwd, env: { FOYER_ADMIN_URL: cluster.b.origin, FOYER_ADMIN_TOKEN: ADMIN_TOKEN } });
  const waiting = async () => (await admin(cluster.b, '/approvals', { token: AUDITOR_TOKEN })).body.approvals;
  const trail = async () => {
    await cluster.outcomesOf(desk.conversationId);
    return cluster.rowsOf(desk.conversationId);
  };

  describe("a visitor's approval", () => {
    test('is decided once, on any replica, and the log shows who asked, who approved and what ran', async () => {
      const user = await signIn(cluster.a);
      desk.agent(REFUND, 'Refunded.');
      const { approval, answer } = await desk.askUntilApproval(user);
      const decisions = await atOnce(6, (index) =>
        desk.decide(user.on(index % 2 ? cluster.a : cluster.b), approval, true),
      );
      expect(tally(decisions.map(({ code = 'decided' }) => code))).toEqual({ decided: 1, approval_closed: 5 });
      expect([(await answer).end.content, desk.dispatched.length]).toEqual(['Refunded.', 1]);

      const rows = await until(
        async () => (await trail()).filter(({ type }) => !type.startsWith('turn')).length === 4 && trail(),
        'the rows',
      );
      const row = (type: string) => rows.find((found: any) => found.type === type);
      expect(row('approval.requested')).toMatchObject({
        visitor_id: user.visitorId,
        details: { capability: 'orders.refund' },
      });
      expect(row('approval.closed').details).toMatchObject({ approvalId: approval.id, state: 'approved' });
      expect(row('dispatch.started').details).toMatchObject({ approvalId: approval.id, approvedBy: 'visitor' });
      expect(row('dispatch.ended').details).toMatchObject({ status: 'ok' });
      const stored = await cluster.postgres.query(
        'SELECT a::text FROM approvals a UNION ALL SELECT e::text FROM audit_events e',
      );
      expect(JSON.stringify(stored)).not.toContain(user.subject);
    });

    test('is theirs alone to give, and only with their login', async () => {
      const user = await signIn(cluster.a);
      desk.agent(REFUND, 'Not refunded.');
      const { approval, answer } = await desk.askUntilApproval(user);
      const attempts = [
        await desk.decide(await signIn(cluster.a), approval, true),
        await admin(cluster.b, `/approvals/${approval.id}`, { body: { approve: true } }),
        await desk.decide(user, { id: '%00' }, true),
        await desk.decide(user, approval, 'yes'),
        await desk.decide(user, approval, true, { cookie: undefined }),
        await desk.decide(user, approval, true, cookieOf(newSubject())),
      ];
      expect(attempts.map(({ code }) => code)).toEqual([
        'not_found',
        'not_found',
        'not_found',
        'bad_request',
        'IDENTITY_REQUIRED',
        'IDENTITY_REQUIRED',
      ]);
      expect((await desk.decide(user.on(cluster.b), approval, false)).body).toEqual({ state: 'denied' });
      await answer;
      expect([told().status, desk.dispatched]).toEqual(['denied', []]);
    });

    test('is denied at once for a client that cannot ask', async () => {
      desk.agent(REFUND, 'Not here.');
      const { events } = await desk.ask(await signIn(cluster.a));
      expect(events.map(({ type }) => type)).toEqual(['start', 'tool_call', 'tool_result', 'delta', 'done']);
      expect([told().status, desk.dispatched]).toEqual(['denied', []]);
    });

    test.each(['a stop', 'hanging up', 'a logout'])('ends with %s', async (how) => {
      const user = await signIn(cluster.a);
      desk.agent(REFUND);
      const { approval, answer, hangUp } = await desk.askUntilApproval(user, { resumable: how === 'a stop' });
      if (how === 'a stop') await user.on(cluster.b).call('POST', '/stop', { conversationId: desk.conversationId });
      else if (how === 'a logout') await revoke(cluster.b, user.subject);
      else hangUp();
      await answer;
      await until(async () => (await trail()).some(({ details }) => details.state === 'expired'), 'its closing');
      expect(refusalOf(await desk.decide(await signIn(cluster.b, user.subject), approval, true))).toBe(
        '409 approval_closed',
      );
      expect([desk.dispatched, sent().length]).toEqual([[], 1]);
    });

    test("expires, and its wait does not count against the turn's deadline", async () => {
      const replica = await cluster.add({ FOYER_APPROVAL_TIMEOUT_MS: '5000', FOYER_TURN_TIMEOUT_MS: '4000' });
      const user = await signIn(replica);
      desk.agent(REFUND, REFUND, 'Too late.');
      const { approval, answer } = await desk.askUntilApproval(user);
      const { events, end } = await answer;
      expect(events.flatMap(({ state }) => state ?? [])).toEqual(['pending', 'expired']);
      expect([end.content, told().status]).toEqual(['Too late.', 'denied']);
      expect(refusalOf(await desk.decide(user, approval, true))).toBe('409 approval_closed');
    });

    test('is replayed to a second tab, and neither that nor a repeated request dispatches again', async () => {
      const user = await signIn(cluster.a);
      desk.agent(REFUND, 'Refunded.');
      const request = { conversationId: desk.conversationId, canApprove: true };
      await send(user, request, 'key').heard();
      const second = resume(user.on(cluster.b), desk.conversationId);
      const { event } = await until(
        () => second.frames.find((frame) => frame.event.type === 'approval'),
        'the approval',
      );
      await desk.decide(user.on(cluster.b), event, true);
      expect([await second.outcome(), await send(user.on(cluster.b), request, 'key').outcome()]).toEqual([
        'Refunded.',
        'Refunded.',
      ]);
      expect(desk.dispatched).toHaveLength(1);
    });
  });

  describe("an operator's approval", () => {
    test('is announced, listed with its arguments, and given from the command line', async () => {
      const user = await signIn(cluster.a);
      desk.agent(callBlock('orders.close', { note: 'a\u200bb' }), 'Closed.');
      const { approval, answer } = await desk.askUntilApproval(user);
      const { body: hook } = await until(() => hooks.requests[0], 'the webhook');
      expect(hook).toMatchObject({ type: 'approval.waiting', data: { id: approval.id, capability: 'orders.close' } });
      expect(JSON.stringify(hook)).not.toContain(user.subject);
      expect(await waiting()).toMatchObject([
        { id: approval.id, args: { customerId: user.subject }, bound: ['customerId'] },
      ]);
      expect((await desk.decide(user, approval, true)).code).toBe('not_found');

      expect((await command('approvals', 'list')).stdout).toContain(
        `chosen    "note": "a\\u200bb"\n  verified  "customerId": "${user.subject}"`,
      );
      expect((await command('approvals', 'approve', approval.id)).stdout).toBe('The call is approved.\n');
      expect([(await answer).end.content, await waiting()]).toEqual(['Closed.', []]);
      await until(
        async () => (await trail()).some(({ type, actor }) => type === 'approval.closed' && actor === 'shop'),
        'its row',
      );
    });

    test.each([
      ['the user has signed out', () => void (site.handler = always(401))],
      ['the grant has been replaced', () => desk.grant('orders.close', GRANTS['orders.close'])],
      ['the effect has changed', () => desk.connect(CONNECTORS.map((known) => ({ ...known, effect: 'delete' })))],
    ])('runs nothing when %s meanwhile', async (_, change) => {
      desk.agent(CLOSE, 'Not closed.');
      const answer = desk.ask(await signIn(cluster.a));
      const { id } = await until(async () => (await waiting())[0], 'the approval');
      await change();
      await admin(cluster.b, `/approvals/${id}`, { token: AUDITOR_TOKEN, body: { approve: true } });
      expect((await answer).raw).not.toContain('approval');
      expect([told().status, desk.dispatched]).toEqual(['error', []]);
      await desk.connect();
    });
  });

  describe('a grant', () => {
    test.each([
      [{}, 'either bind'],
      [{ unscoped: true, bind: { customerId: 'subject' } }, 'either bind'],
      [{ bind: { customerid: 'subject' } }, 'It has: id, customerId'],
      [{ bind: { customerId: 'email' } }, 'subject, or to claims'],
      [{ bind: { customerId: 'claims.email' } }, 'FOYER_AUTH_CLAIMS'],
      [{ bind: { customerId: 'subject' }, audience: 'anyone' }, 'must be signed-in'],
      [{ unscoped: true, approval: 'never' }, 'approval must be one of'],
      [{ unscoped: true, name: 'help_search' }, 'already has a grant'],
      [{ unscoped: true, name: '7 up' }, 'begins with a letter'],
      [{ unscoped: true, environment: 'test' }, 'No runner has announced'],
      [{ unscoped: true, agent: 'nobody' }, 'agent'],
    ])('with %j is refused', async (terms, reason) => {
      expect((await desk.grant('orders.get', terms)).body.error.message).toContain(reason);
    });

    test('is added and removed from the command line, for its own agent, and holds on every replica at once', async () => {
      const user = await signIn(cluster.a);
      desk.agent(callBlock('order', { id: '7' }), 'Fine.', callBlock('order', { id: '7' }), 'Fine.');
      const added = await command(
        'grants',
        'add',
        'sales',
        'shop/prod/orders.get',
        '--name',
        'order',
        '--bind',
        ' id = claims.plan, customerId=subject',
      );
      expect(added.stdout).toMatch(
        /sales +order +shop\/prod\/orders.get +signed-in +none +id=claims.plan,customerId=subject +active/,
      );
      await desk.ask(user);
      expect([told().status, desk.dispatched]).toEqual(['error', []]);

      expect((await command('grants', 'remove', 'sales', 'order')).stdout).toBe('sales can no longer call order.\n');
      expect((await command('grants', 'list')).stdout).not.toContain('sales');
    });

    test('binds a claim', async () => {
      await desk.grant('orders.get', { bind: { customerId: 'claims.plan' } });
      desk.agent(callBlock('orders.get', { id: '7' }), 'Fine.');
      await desk.ask(await signIn(cluster.a));
      expect(desk.dispatched).toMatchObject([{ args: { customerId: 'gold' } }]);
    });

    test('is suspended while its effect or schema differs, but not for a new description', async () => {
      const [search, get, refund, ...rest] = CONNECTORS;
      await desk.connect([
        { ...search!, effect: 'write' },
        { ...get!, params: refund!.params },
        { ...refund!, description: 'New' },
        ...rest.slice(1),
      ]);
      const { grants } = (await admin(cluster.a, '/grants')).body;
      expect(Object.fromEntries(grants.map(({ name, state }: any) => [name, state]))).toMatchObject({
        'help.search': 'suspended',
        'orders.get': 'suspended',
        'orders.refund': 'active',
      });
      desk.agent(callBlock('help.search', { query: 'x' }), 'No.');
      await desk.ask(await newVisitor(cluster.a));
      expect([told().status, desk.dispatched]).toEqual(['error', []]);
      await desk.connect();
    });

    test('is not offered while the login check fails, and chat goes on', async () => {
      const user = await signIn(cluster.a);
      site.handler = always(500);
      expect(outcomeOf(await desk.ask(user))).toBe('done');
      expect(sent()[0]).toMatch(/help\.search/);
      expect(sent()[0]).not.toMatch(/orders/);
    });
  });

  describe('an outcome that the agent missed', () => {
    test('comes without its content once a filter has objected, so that the conversation can go on', async () => {
      const visitor = await newVisitor(cluster.a);
      desk.answer = () => 'rude';
      desk.agent(
        TICKET,
        (run) => run.fail(),
        (run) => (sent().at(-1)!.includes('rude') ? run.refuse({ code: 'POLICY_DENIED' }) : run.chunk('Opened.')),
      );
      await desk.ask(visitor);
      await desk.ask(visitor);
      expect(await cluster.outcomesOf(desk.conversationId, 2)).toEqual(['action_unreported', 'POLICY_DENIED']);
      expect(outcomeOf(await desk.ask(visitor))).toBe('done');
      expect(told()).toEqual({
        id: 'call-1',
        name: 'tickets.open',
        status: 'ok',
        note: expect.stringContaining('content'),
      });
    });

    test('has the name of its own grant, when another project has an equal capability', async () => {
      const other = await enrol(cluster.a, 'other');
      await join(cluster.a, other, { connectors: CONNECTORS });
      const terms = { ...GRANTS['tickets.open'], project: 'other', name: 'other.open' };
      expect((await desk.grant('tickets.open', terms)).status).toBe(201);
      const visitor = await newVisitor(cluster.a);
      desk.agent(TICKET, (run) => run.fail(), 'Opened.');
      await desk.ask(visitor);
      await desk.ask(visitor);
      expect(told()).toMatchObject({ name: 'tickets.open', status: 'ok' });
    });
  });

  test.each(['redis', 'postgres'] as const)('without %s, chat goes on and calls are refused', async (store) => {
    const visitor = await newVisitor(cluster.a);
    await desk.ask(visitor);
    await cluster[store].stop();
    desk.agent(TICKET, 'Later.');
    expect((await desk.ask(visitor)).end.content).toBe('Later.');
    expect([told().status, desk.dispatched]).toEqual(['error', []]);
  });

  test('a replica that is killed at any step leaves the change done at most once, and reported', async () => {
    await desk.connect();
    const doomed = await cluster.add();
    const { simulator } = cluster;
    desk.answer = ({ text }: any) => (text === 'slow' ? until(() => killed, 'the kill', LAPSE_MS) : 'T-1');
    let killed = false;
    const begin = async (...answers: Parameters<Desk['agent']>) => {
      const [user, conversationId] = [await signIn(doomed), (desk.conversationId = crypto.randomUUID())];
      desk.agent(...answers);
      const tab = await send(user, { conversationId, canApprove: true }).heard();
      const heir = user.on(cluster.a);
      return {
        tab,
        heir,
        conversationId,
        outcome: () => resume(heir, conversationId).outcome(),
        sent: () => sentTo(simulator, conversationId),
      };
    };
    const afterKill = (text: string) => async (run: any) => (
      await until(() => killed, 'the kill', LAPSE_MS),
      run.chunk(text)
    );

    const asking = await begin(afterKill(TICKET));
    const approving = await begin(REFUND);
    const running = await begin(callBlock('tickets.open', { text: 'slow' }), 'Opened.');
    const reporting = await begin(`Opening.\n${TICKET}`, afterKill('Opened.'));
    const { event: approval } = await until(
      () => approving.tab.frames.find(({ event }) => event.type === 'approval'),
      'the approval',
    );
    await until(() => desk.dispatched.length === 2 && reporting.sent().length === 2, 'each step');
    doomed.signal('SIGKILL');
    await doomed.exited;
    killed = true;

    const outcomes = await Promise.all([asking, approving, running, reporting].map(({ outcome }) => outcome()));
    expect(outcomes).toEqual(['action_unreported', 'action_unreported', 'action_unreported', 'Opening.\n\nOpened.']);
    await until(
      async () => (await cluster.rowsOf(approving.conversationId)).some(({ details }) => details.state === 'expired'),
      'the sweep',
      LAPSE_MS,
    );
    expect((await desk.decide(approving.heir, approval, true)).code).toBe('approval_closed');
    await running.heir.chat({ message: 'And?', conversationId: running.conversationId });
    expect(resultsIn(running.sent()[1])).toMatchObject([{ name: 'tickets.open', status: 'ok' }]);
    expect(desk.dispatched).toHaveLength(2);
  }, 120_000);
});
