import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import fc from 'fast-check';
import pg from 'pg';
import { AuditTable } from '../src/audit/audit-table.js';
import { ChainKeys } from '../src/audit/chain/chain-keys.js';
import { ChainRows, COMMITMENT } from '../src/audit/chain/chain-rows.js';
import { Pruner } from '../src/audit/chain/pruner.js';
import { Sealer } from '../src/audit/chain/sealer.js';
import { Verifier } from '../src/audit/chain/verifier.js';
import type { Database } from '../src/platform/database/database.js';
import { Keyring } from '../src/platform/keys/keyring.js';
import { createLogger } from '../src/platform/telemetry/logger.js';
import { describeWith } from './support/describe-with.js';
import { startPostgres, type TestPostgres } from './support/postgres.js';
import { projectPath } from './support/project.js';
import { openDatabase } from './support/stores.js';
import { atOnce } from './support/turns.js';

const DAY_MS = 86_400_000;
const daysAgo = (days: number) => Date.now() - days * DAY_MS;

const logger = createLogger({ level: 'silent', hidden: [] });

function chainOn(database: Database, dataKey = 7) {
  const [rows, keys] = [new ChainRows(database), new ChainKeys(new Keyring('', Buffer.alloc(32, dataKey)))];
  const sealer = new Sealer(database, rows, keys, logger);
  async function verify(head?: string) {
    for await (const { verdict } of new Verifier(database, rows, keys, sealer).verify(head))
      if (verdict) return verdict;
    throw new Error('no verdict');
  }
  return { sealer, verify, pruner: new Pruner(database, rows, keys) };
}

// The fixture is what the first release wrote. Add another when the format grows, and never change this one.
const FIXTURE = readFileSync(projectPath('test/fixtures/audit-chain-v1.sql'), 'utf8');
const FIXTURE_VERDICT = { intact: true, rows: 4, erasedRows: 1, head: /^-- Head: (.*)$/m.exec(FIXTURE)?.[1] };

test("the first release's chain verifies on the embedded Postgres", async () => {
  const db = await PGlite.create();
  const server = new PGLiteSocketServer({ db, port: 0, maxConnections: 4 });
  await server.start();
  const database = await openDatabase(`postgresql://postgres@${server.getServerConn()}/postgres`);
  try {
    await db.exec(FIXTURE);
    expect(await chainOn(database).verify()).toMatchObject(FIXTURE_VERDICT);
  } finally {
    await database.onApplicationShutdown();
    await server.stop();
    await db.close();
  }
});

describeWith(['postgres'], "the audit log's chain", () => {
  let postgres: TestPostgres;
  let database: Database;
  let chain: ReturnType<typeof chainOn>;
  let next: number;

  beforeAll(async () => {
    postgres = await startPostgres();
    await postgres.query(`ALTER DATABASE postgres SET timezone = 'Asia/Kathmandu'`);
    database = await openDatabase(postgres.url);
  });
  afterAll(async () => {
    await database?.onApplicationShutdown();
    await postgres?.stop();
  });
  const empty = () => postgres.query('TRUNCATE audit_events, audit_blocks RESTART IDENTITY');

  function add(count: number, at = Date.now()) {
    const person = { ip: '192.0.2.1', content: 'Hello' };
    const rows = Array.from({ length: count }, () => {
      return {
        ...person,
        visitor: `visitor-${next % 3}`,
        id: `r${next++}`,
        at,
        type: 'history.read',
        details: { messages: 2 },
      };
    });
    return new AuditTable(database).insert(rows.map((row) => JSON.stringify(row)).join('\n'));
  }

  /** Three blocks of five rows, 30, 20 and 10 days old: r1 to r15, whose `seq` are 10 to 150. */
  async function fill() {
    await empty();
    await postgres.query('ALTER SEQUENCE audit_events_seq_seq INCREMENT 10 RESTART 10');
    [chain, next] = [chainOn(database), 1];
    for (const days of [30, 20, 10]) await add(5, daysAgo(days)).then(() => chain.sealer.seal());
  }
  beforeEach(fill);
  afterEach(empty);

  async function firstFaultAfter(sql: string, head?: string) {
    await postgres.query(sql);
    const { faults, intact, head: given } = await chain.verify(head);
    expect([intact, given]).toEqual([false, undefined]);
    return faults[0];
  }
  const eraseVisitor = () => chain.pruner.erase({ visitorIds: ['visitor-1'], subjectDigests: [] });

  test('verifies, with its own key only', async () => {
    expect(await chain.verify()).toMatchObject({ intact: true, rows: 15, head: expect.stringMatching(/^3\./) });
    expect((await chainOn(database, 8).verify()).faults).toHaveLength(3);
  });

  test('of the first release verifies', async () => {
    await empty();
    await postgres.query(FIXTURE);
    expect(await chain.verify()).toMatchObject(FIXTURE_VERDICT);
  });

  test.each([
    ...['type', 'actor', 'agent', 'conversation_id', 'turn_id'].map((column) => `${column} = ''`),
    ...['visitor_id', 'subject_digest', 'client_ip', 'content'].map((column) => `${column} = 'other'`),
    `id = id || 'x'`,
    `at = at + interval '1 ms'`,
    `details = '{"messages": 3}'`,
    'salt = gen_random_uuid()',
    'salt = NULL, visitor_id = NULL, client_ip = NULL, content = NULL',
  ])('names the row in which %s', async (change) => {
    const fault = await firstFaultAfter(`UPDATE audit_events SET ${change} WHERE seq IN (70, 90, 120)`);
    expect(fault).toMatchObject({ kind: 'changed', block: 2, row: { seq: 70 } });
  });

  test('names the place of any row that is removed, added or swapped', () =>
    fc.assert(
      fc.asyncProperty(fc.integer({ min: 1, max: 14 }), fc.nat(2), async (place, choice) => {
        const seq = place * 10;
        const [sql, expected] = [
          [`DELETE FROM audit_events WHERE seq = ${seq}`, { kind: 'removed', row: { id: `r${place + 1}` } }],
          [
            `INSERT INTO audit_events (id, seq, at, type) VALUES ('new', ${seq - 1}, now(), 'x')`,
            { kind: 'added', row: { id: 'new' } },
          ],
          [
            `UPDATE audit_events SET seq = ${seq - 1} WHERE seq = ${seq + 10}`,
            { kind: place % 5 ? 'reordered' : 'added', row: { id: `r${place + 1}` } },
          ],
        ][choice] as [string, object];
        await fill();
        const fault = await firstFaultAfter(sql);
        expect(fault).toMatchObject(expected);
        expect(fault?.after?.id).toBe(place > 1 ? `r${place - 1}` : undefined);
      }),
      { numRuns: 20 },
    ));

  test('notices a block that was removed with its rows', async () => {
    const sql = 'DELETE FROM audit_blocks WHERE number = 2; DELETE FROM audit_events WHERE seq BETWEEN 60 AND 100';
    expect(await firstFaultAfter(sql)).toMatchObject({ kind: 'broken_seal', block: 2, after: { id: 'r5' } });
  });

  test("names the place even when a row's tag is removed with it", async () => {
    const sql = `DELETE FROM audit_events WHERE id = 'r8';
      UPDATE audit_blocks SET tags = substr(tags, 1, 32) || substr(tags, 49) WHERE number = 2`;
    expect(await firstFaultAfter(sql)).toMatchObject({ kind: 'broken_seal', after: { id: 'r7' }, row: { id: 'r9' } });
  });

  test.each([
    ['cut off', 'DELETE FROM audit_blocks WHERE number = 3; DELETE FROM audit_events WHERE seq > 100'],
    ['sealed anew', `DELETE FROM audit_blocks WHERE number = 3; UPDATE audit_events SET type = 'x' WHERE id = 'r12'`],
    ['wiped', 'TRUNCATE audit_blocks, audit_events'],
  ])('a kept head shows an end that was %s', async (_, sql) => {
    const { head } = await chain.verify();
    await add(1);
    expect(await chain.verify(head)).toMatchObject({ intact: true, keptHead: 'found', rows: 16 });
    await postgres.query('DELETE FROM audit_blocks WHERE number = 4');
    expect(await firstFaultAfter(sql, head)).toEqual({ kind: 'cut', block: 3 });
  });

  test('verifies after erasure, of sealed and unsealed rows alike', async () => {
    const { head } = await chain.verify();
    await add(3);
    expect(await eraseVisitor()).toBe(6);
    expect(await chain.verify(head)).toMatchObject({ intact: true, rows: 18, erasedRows: 6, keptHead: 'found' });
    const left = `SELECT DISTINCT num_nonnulls(salt, visitor_id, client_ip, content) AS n FROM audit_events WHERE erased IS NOT NULL`;
    expect(await postgres.query(left)).toEqual([{ n: 0 }]);
  });

  test('is not fooled by an erasure without the key', async () => {
    await eraseVisitor();
    const sql = `UPDATE audit_events SET salt = NULL, visitor_id = NULL, client_ip = NULL, content = NULL,
      erased = ${COMMITMENT.sql} || (SELECT substr(erased, 33) FROM audit_events WHERE id = 'r1') WHERE id = 'r8'`;
    expect(await firstFaultAfter(sql)).toMatchObject({ kind: 'false_erasure', row: { id: 'r8' } });
  });

  test('erasure neither hides an earlier edit nor allows a later one', async () => {
    await postgres.query(`UPDATE audit_events SET visitor_id = 'visitor-1' WHERE id = 'r8'`);
    await eraseVisitor();
    await postgres.query(`UPDATE audit_events SET visitor_id = 'framed' WHERE id = 'r13'`);
    expect((await chain.verify()).faults.map(({ row }) => row?.id)).toEqual(['r8', 'r13']);
  });

  test('verifies after retention, down to no rows, and goes on', async () => {
    const { head } = await chain.verify();
    expect(await chain.pruner.expire(daysAgo(15))).toBe(10);
    expect(await chain.verify(head)).toMatchObject({ intact: true, rows: 5, keptHead: 'found' });
    expect(await chain.pruner.expire(daysAgo(5))).toBe(5);
    await add(2, daysAgo(2));
    expect(await chain.verify(head)).toMatchObject({ intact: true, rows: 2, keptHead: 'found' });
    await chain.pruner.expire(daysAgo(1));
    expect(await chain.verify(head)).toMatchObject({ intact: true, rows: 0, keptHead: 'expired' });
  });

  test('is not fooled by retention without the key', async () => {
    await chain.pruner.expire(daysAgo(25));
    const sql = `UPDATE audit_blocks SET expiry = (SELECT expiry FROM audit_blocks WHERE number = 1) WHERE number = 2;
      DELETE FROM audit_blocks WHERE number = 1; DELETE FROM audit_events WHERE seq <= 100`;
    expect(await firstFaultAfter(sql)).toMatchObject({ kind: 'broken_seal', block: 1 });
  });

  test('notices a row that is put among the expired', async () => {
    await chain.pruner.expire(daysAgo(25));
    const sql = `INSERT INTO audit_events (id, seq, at, type) VALUES ('new', 5, now(), 'x')`;
    expect(await firstFaultAfter(sql)).toMatchObject({ kind: 'added', row: { id: 'new' } });
  });

  test('back-dating does not make retention delete early', async () => {
    await postgres.query(
      `UPDATE audit_blocks SET newest = 0 WHERE number = 3; UPDATE audit_events SET at = '2001-01-01'`,
    );
    await add(1, daysAgo(999)).then(() => chain.sealer.seal());
    expect(await chain.pruner.expire(daysAgo(15))).toBe(10);
  });

  test('a cut end cannot pass for an expired one', async () => {
    const { head } = await chain.verify();
    await postgres.query('TRUNCATE audit_blocks, audit_events');
    for (let block = 0; block < 5; block++) await add(1, daysAgo(999)).then(() => chain.sealer.seal());
    await chain.pruner.expire(daysAgo(15));
    expect(await chain.verify(head)).toMatchObject({ intact: false, keptHead: 'missing' });
  });

  test('sealing and erasure wait for an insert that has yet to commit, and let others by', async () => {
    const slow = new pg.Client(postgres.url);
    await slow.connect();
    await slow.query(
      `BEGIN; INSERT INTO audit_events (id, at, type, visitor_id) VALUES ('slow', now(), 'x', 'visitor-1')`,
    );
    await add(1);
    await expect(new ChainRows(database).awaitInserts(1200)).rejects.toMatchObject({ code: 'unavailable' });

    const meanwhile = async () => {
      await sleep(1500);
      await add(1);
      await slow.query('COMMIT');
      await slow.end();
    };
    const [erased] = await Promise.all([eraseVisitor(), chain.sealer.seal(), meanwhile()]);
    expect(erased).toBe(7);
    expect(await chain.verify()).toMatchObject({ intact: true, rows: 18, erasedRows: 7 });
  });

  test('stays one chain under many writers and sealers, and verifies while retention runs', async () => {
    await atOnce(4, async () => {
      const { sealer } = chainOn(database);
      for (let round = 0; round < 10; round++) await add(200, daysAgo(9)).then(() => sealer.seal().catch(() => {}));
    });
    expect(await chain.verify()).toMatchObject({ intact: true, rows: 8015 });
    const [verdict] = await Promise.all([chain.verify(), chain.pruner.expire(daysAgo(1))]);
    expect(verdict.faults).toEqual([]);
  });
});
