import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, test } from '@jest/globals';
import { AuditTable } from '../src/audit/audit-table.js';
import { foyer } from './cli-support.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { assertDocumented } from './support/openapi.js';
import { untilReady } from './support/probes.js';
import { programPath } from './support/programs.js';
import { projectPath } from './support/project.js';
import { AUDITOR_TOKEN } from './support/sign-in.js';
import { openDatabase } from './support/stores.js';
import { openTurn } from './support/turns.js';
import { until } from './support/until.js';
import { newConversationId, newVisitor } from './support/widget.js';

const TOKEN = 'the-token-of-the-prometheus-server';
const DAY = 24 * 3600_000;

describeWith(['redis', 'postgres', 'promtool'], 'monitoring', () => {
  const cluster = useCluster({
    FOYER_ADMIN_TOKENS: `prometheus:metrics=${TOKEN},auditor:audit=${AUDITOR_TOKEN}`,
    FOYER_BUDGET_VISITOR: '500',
    FOYER_BUDGET_TOTAL: '10k',
    FOYER_BUDGET_RESERVE: '100',
  });

  async function get(address: string, token = TOKEN) {
    const response = await fetch(cluster.a.origin + address, { headers: { authorization: `Bearer ${token}` } });
    const [{ status }, contentType] = [response, response.headers.get('content-type') ?? ''];
    const body: any = await (contentType.includes('json') ? response.json() : response.text());
    assertDocumented({ method: 'GET', path: address.split('?')[0]!, status, contentType }, body);
    return { status, body };
  }

  async function scrape(): Promise<Record<string, number>> {
    const samples: string[] = (await get('/metrics')).body.match(/^\w.*/gm);
    return Object.fromEntries(samples.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
  }

  test('turns show in the metrics, in the usage report and in `foyer usage`', async () => {
    const widget = await newVisitor(cluster.a);
    const turn = await openTurn(widget, cluster.simulator);
    expect(await scrape()).toMatchObject({
      foyer_open_streams: 1,
      foyer_running_turns: 1,
      'foyer_budget_used_tokens{budget="total"}': 100,
    });
    await turn.finish();
    const conversationId = newConversationId();
    cluster.simulator.script((run) => run.refuse({ code: 'INTERNAL' }));
    await widget.chat({ message: 'Hello', conversationId });
    cluster.simulator.script((run) => {
      run.chunk('Fine.');
      run.finish({ content: 'Fine.', usage: { total_tokens: 1200 } });
    });
    for (let sent = 0; sent < 2; sent++) await widget.chat({ message: 'Hello', conversationId, agent: 'sales' });

    const metrics = await scrape();
    expect(metrics).toMatchObject({
      foyer_open_streams: 0,
      foyer_running_turns: 0,
      'foyer_turns_total{outcome="done",result="answered"}': 2,
      'foyer_turns_total{outcome="run_failed",result="failed"}': 1,
      'foyer_turns_total{outcome="timeout",result="failed"}': 0,
      foyer_turn_duration_seconds_count: 2,
      foyer_first_delta_seconds_count: 1,
      'foyer_refusals_total{code="RATE_LIMITED"}': 1,
      'foyer_budget_refusals_total{budget="visitor"}': 1,
    });

    await cluster.outcomesOf(conversationId, 2);
    const { body } = await get('/admin/v1/usage');
    const tokens = metrics.foyer_tokens_total!;
    expect(body.total).toEqual({ turns: 3, failures: 1, tokens, unreported: 1 });
    expect(body.agents[0]).toMatchObject({ agent: 'sales', tokens: 1200 });
    expect(body.budgets).toEqual([
      { name: 'visitor', limit: 500 },
      { name: 'total', limit: 10_000, used: tokens + 100 },
    ]);
    const env = { FOYER_ADMIN_URL: cluster.a.origin, FOYER_ADMIN_TOKEN: TOKEN };
    expect((await foyer(['usage'], { cwd: tmpdir(), env })).stdout).toMatch(/^sales +1 +0 +1,200$/m);
  });

  test('usage counts a row once, in its own period, and keeps it when the row is deleted', async () => {
    const midnight = Math.floor(Date.now() / DAY) * DAY - DAY;
    const details = { outcome: 'done', tokens: 7 };
    const rows = [midnight - DAY - 1, midnight - 1, midnight, midnight + 1].map((at) =>
      JSON.stringify({ id: `turn${at}`, at, type: 'turn.ended', agent: 'old', details }),
    );
    const database = await openDatabase(cluster.postgres.url);
    for (let delivery = 0; delivery < 2; delivery++) await new AuditTable(database).insert(rows.join('\n'));
    await database.onApplicationShutdown();
    await cluster.postgres.query("DELETE FROM audit_events WHERE agent = 'old'");

    const { body } = await get('/admin/v1/usage?days=3&agent=old');
    expect(body.periods.map(({ tokens }: any) => tokens)).toEqual([7, 14, 0]);
    expect(body.periods[1].from).toBe(new Date(midnight).toISOString());
    expect(body.outcomes).toEqual([{ outcome: 'done', result: 'answered', turns: 3 }]);
    expect((await get('/admin/v1/usage?days=1&agent=nobody')).body.periods).toHaveLength(24);
  });

  test('an outcome that only another release knows is a failure in the sums too', async () => {
    await cluster.postgres.query(
      `INSERT INTO audit_events (id, at, type, agent, details) VALUES ('new', now(), 'turn.ended', 'new', '{"outcome": "novel"}')`,
    );
    const { body } = await get('/admin/v1/usage?agent=new');
    expect(body).toMatchObject({ total: { failures: 1 }, outcomes: [{ outcome: 'novel', result: 'failed' }] });
  });

  test.each(['days=0', 'days=367', 'days=1.5', 'days=1&days=2', 'step=week', 'agent=%00'])(
    'usage refuses ?%s',
    async (query) => expect((await get(`/admin/v1/usage?${query}`)).status).toBe(400),
  );

  test('a token learns its own scopes, and gets no figures without `metrics`', async () => {
    expect((await get('/admin/v1/token', AUDITOR_TOKEN)).body).toEqual({ name: 'auditor', scopes: ['audit'] });
    expect((await get('/admin/v1/token', 'unknown')).status).toBe(401);
    for (const path of ['/metrics', '/admin/v1/usage']) expect((await get(path, AUDITOR_TOKEN)).status).toBe(403);
  });

  test('a scrape works while a store is down, and says which', async () => {
    cluster.postgres.freeze();
    expect(await scrape()).not.toHaveProperty('foyer_unknown_dispatches');
    cluster.postgres.thaw();
    await cluster.postgres.stop();
    await (await newVisitor(cluster.a)).chat('Hello');
    await untilReady([cluster.a], ['postgres']);
    await until(async () => (await scrape()).foyer_audit_backlog_seconds! > 1, 'the backlog to age');
    expect((await scrape())['foyer_store_up{store="postgres"}']).toBe(0);
    expect((await scrape()).foyer_audit_backlog_rows).toBeGreaterThanOrEqual(2);
    expect((await get('/admin/v1/usage')).status).toBe(503);

    await cluster.redis.stop();
    await untilReady([cluster.a], ['redis', 'postgres']);
    const metrics = await scrape();
    expect(metrics['foyer_store_up{store="redis"}']).toBe(0);
    expect(metrics).not.toHaveProperty('foyer_audit_backlog_rows');
  });

  test('promtool accepts the metrics, the docs list each, and the alert rules use no other', async () => {
    const { body } = await get('/metrics');
    const verdict = spawnSync(programPath('promtool'), ['check', 'metrics'], { input: body, encoding: 'utf8' });
    expect(verdict).toMatchObject({ status: 0, stderr: '' });

    const namesIn = (text: string) => new Set(text.replace(/_(bucket|count|sum)\b/g, '').match(/\bfoyer_\w+/g));
    const read = (path: string) => namesIn(readFileSync(projectPath(path), 'utf8'));
    const served = namesIn(body);
    expect(read('docs/monitoring.md')).toEqual(served);
    expect([...served]).toEqual(expect.arrayContaining([...read('deploy/prometheus/alerts.yml')]));
  });
});
