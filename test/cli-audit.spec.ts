import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { type Simulator, startSimulator } from '../src/simulator/index.js';
import { admin, ADMINS } from './audit-support.js';
import { foyer, startFoyer } from './cli-support.js';
import { describeWith } from './support/describe-with.js';
import { Desk } from './support/desk.js';
import { modelSettings } from './support/model.js';
import { startPostgres, type TestPostgres } from './support/postgres.js';
import { scratchFolder } from './support/process.js';
import { postgresTool } from './support/programs.js';
import { type Replica, startReplica } from './support/replica.js';
import { type Env, settingsFor } from './support/service.js';
import { ADMIN_TOKEN } from './support/sign-in.js';
import { useStandIn } from './support/stand-in.js';
import { until } from './support/until.js';
import { newConversationId, newVisitor } from './support/widget.js';

const run = promisify(execFile);

// Each test goes on from the one before, as an operator would.
describeWith(['postgres'], 'looking after the audit log', () => {
  const service = {} as { simulator: Simulator; replica: Replica };
  const [cwd, desk] = [scratchFolder('audit').path, new Desk(service)];
  let postgres: TestPostgres;

  async function restart(changes: Env = {}) {
    await service.replica?.stop();
    const env = { ...modelSettings(service.simulator), ...ADMINS, DATABASE_URL: postgres.url, ...changes };
    service.replica = await startReplica(settingsFor(service.simulator, env));
  }
  const command = (...args: string[]) =>
    foyer(args, { cwd, env: { FOYER_ADMIN_URL: service.replica.origin, FOYER_ADMIN_TOKEN: ADMIN_TOKEN } });
  const headIn = ({ stdout }: { stdout: string }) => stdout.trim().split('\n').at(-1)!;

  async function talk(message = 'Hello') {
    const [widget, conversationId] = [await newVisitor(service.replica), newConversationId()];
    await widget.chat({ message, conversationId });
    const rows = async () => (await admin(service.replica, `/audit?conversationId=${conversationId}`)).body.events;
    await until(async () => (await rows()).length === 2, 'the rows');
    return { widget, conversationId, visitorId: widget.visitorId! };
  }

  beforeAll(async () => {
    [postgres, service.simulator] = await Promise.all([startPostgres(), startSimulator({ script: 'Fine.' })]);
    await restart();
  });
  afterAll(async () => {
    await service.replica?.stop();
    await Promise.all([postgres?.stop(), service.simulator?.close()]);
  });

  test('retention removes only what has a setting, and an expired receipt is not run again', async () => {
    await service.replica.stop();
    await postgres.query(`TRUNCATE audit_events, audit_blocks;
      INSERT INTO audit_events (id, at, type) VALUES ('old', now() - interval '3 days', 'history.read')`);
    await restart();
    await admin(service.replica, '/audit/verify', { body: {} });
    await desk.open();
    desk.reset();
    const body = { id: 'once', project: 'shop', environment: 'prod', capability: 'tickets.open', args: { text: 'Hi' } };
    await admin(service.replica, '/dispatches', { body });
    const [old, recent] = [await talk(), await talk()];
    await postgres.query(`UPDATE dispatches SET created_at = now() - interval '3 days';
      UPDATE exchanges SET created_at = now() - interval '3 days' WHERE conversation_id = '${old.conversationId}'`);

    const applied = async () => (await admin(service.replica, '/audit?type=retention.applied')).body.events;
    await restart({ FOYER_AUDIT_RETENTION_DAYS: '2' });
    expect(await until(async () => (await applied())[0], 'retention')).toMatchObject({
      details: { what: 'audit', rows: 1 },
    });
    expect(await postgres.query('SELECT 1 FROM exchanges')).toHaveLength(2);
    expect((await admin(service.replica, '/dispatches/once')).body.result).toEqual({ got: { text: 'Hi' } });

    await restart({ FOYER_TRANSCRIPT_RETENTION_DAYS: '2', FOYER_RECEIPT_RETENTION_DAYS: '2' });
    await until(async () => (await applied()).length === 3, 'retention');
    expect(await postgres.query('SELECT conversation_id AS id FROM exchanges')).toEqual([
      { id: recent.conversationId },
    ]);
    await desk.connect();
    const repeat = await admin(service.replica, '/dispatches', { body });
    expect(repeat.body).toEqual({ id: 'once', status: 'ok', error: { message: expect.stringContaining('expired') } });
    expect(desk.dispatched).toHaveLength(1);
    expect((await command('audit', 'verify')).stdout).toMatch(/is intact.*\nRetention has removed/);
  }, 180_000);

  test('foyer audit search shows a page, and the way to the next', async () => {
    const { visitorId } = await talk();
    const first = await command('audit', 'search', '--visitor', visitorId, '--limit', '1');
    expect(first.stdout).toMatch(/^TIME.*\n\S+ +turn\.ended .*outcome=done/);
    const next = await command(
      'audit',
      'search',
      '--visitor',
      visitorId,
      '--json',
      ...first.stderr.trim().split(' ').slice(-2),
    );
    expect(JSON.parse(next.stdout).events).toMatchObject([{ type: 'turn.started' }]);
    expect((await command('audit', 'search', '--subject', 'Zoë')).stdout).toBe('No row matches.\n');
  });

  test('foyer audit export writes a private file of any size, and replaces none', async () => {
    await postgres.query(`INSERT INTO audit_events (id, at, type, content)
      SELECT 'long' || n, now(), 'long', repeat('x', 32000) FROM generate_series(1, 1100) AS n`);
    const args = ['audit', 'export', '--type', 'long', '-o', 'rows.CSV'];
    expect((await command(...args)).code).toBe(0);
    expect(await command(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining('exists already') });
    expect(readFileSync(join(cwd, 'rows.CSV'), 'utf8').trim().split('\r\n')).toHaveLength(1101);
    expect(statSync(join(cwd, 'rows.CSV')).mode & 0o777).toBe(0o600);
  });

  test('foyer person exports, and erases only when told twice', async () => {
    const { visitorId } = await talk('My secret');
    expect((await command('person', 'erase', '--visitor', visitorId)).stderr).toContain('--yes');
    expect((await command('person', 'export', '--visitor', visitorId)).stdout).toContain('"message":"My secret"');
    expect(await command('person', 'erase', '--visitor', visitorId, '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/1 stored exchange,.*\n.* 3 audit rows/),
    });
  });

  test('a backup restores histories and a chain that verifies, up to the head of its time', async () => {
    const { widget, conversationId } = await talk('Before the backup');
    const before = headIn(await command('audit', 'verify'));
    await run(postgresTool('pg_dump'), ['--format=custom', '--file=foyer.dump', postgres.url], { cwd });
    await talk();
    const after = headIn(await command('audit', 'verify', '--head', before));

    const DATABASE_URL = await postgres.createDatabase();
    const options = ['--no-owner', '--single-transaction', `--dbname=${DATABASE_URL}`, 'foyer.dump'];
    await run(postgresTool('pg_restore'), options, { cwd });
    await restart({ DATABASE_URL });
    expect((await widget.on(service.replica).history(conversationId)).body.messages).toHaveLength(2);
    await talk();
    expect(await command('audit', 'verify', '--head', before)).toMatchObject({ code: 0 });
    expect(await command('audit', 'verify', '--head', after)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('the end was cut off'),
    });

    await postgres.query(`DELETE FROM audit_events WHERE id = 'long7'`, [], DATABASE_URL);
    expect((await command('audit', 'verify')).stdout).toMatch(/removed between row long6 .* and row long8 /);
  }, 180_000);

  const broken = useStandIn((_request, response) => void response.write('{"id":"half"}\n', () => response.destroy()));

  test('an export that breaks off leaves no file', async () => {
    const outcome = await command('audit', 'export', '--url', broken.origin, '-o', 'half.jsonl');
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('did not finish') });
    expect(readdirSync(cwd).filter((name) => name.startsWith('half'))).toEqual([]);
  });

  const endless = useStandIn((_request, response) => void response.write('{"id":"first"}\n'));

  test('nor does one that Ctrl-C ends', async () => {
    const folder = scratchFolder('export').path;
    const args = ['audit', 'export', '--url', endless.origin, '-o', 'rows.jsonl'];
    const { child, ended } = startFoyer(args, { cwd: folder, env: { FOYER_ADMIN_TOKEN: ADMIN_TOKEN } });
    await until(() => readdirSync(folder).some((name) => statSync(join(folder, name)).size > 0), 'the first row');
    child.kill('SIGINT');
    await ended;
    expect([child.signalCode, readdirSync(folder)]).toEqual(['SIGINT', []]);
  });
});
