import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { migrate } from '../src/platform/database/migrate.js';
import { reachPostgres } from '../src/platform/database/postgres-server.js';
import { Keyring } from '../src/platform/keys/keyring.js';
import { type Simulator, startSimulator } from '../src/simulator/index.js';
import { describeWith } from './support/describe-with.js';
import { startPostgres, type TestPostgres } from './support/postgres.js';
import { scratchFolder } from './support/process.js';
import { projectPath } from './support/project.js';
import { type Replica, startReplica } from './support/replica.js';
import { type Env, settingsFor } from './support/service.js';
import { openDatabase } from './support/stores.js';
import { atOnce, outcomeOf, refusalOf } from './support/turns.js';
import { until } from './support/until.js';
import { newVisitor, Widget } from './support/widget.js';

const MIGRATIONS = readdirSync(projectPath('prisma/migrations'))
  .filter((name) => /^\d/.test(name))
  .sort();
const [OLD, NEW, NEWER] = ['old', 'new', 'newer'].map((name) => name.padEnd(32, '-')) as [string, string, string];

describeWith(['postgres'], 'on a Postgres server', () => {
  let postgres: TestPostgres;
  let simulator: Simulator;
  let url: string;
  const replicas: Replica[] = [];

  beforeAll(async () => {
    [postgres, simulator] = await Promise.all([startPostgres(), startSimulator({ script: 'Fine.', rateLimitRpm: 0 })]);
  });
  beforeEach(async () => void (url = await postgres.createDatabase()));
  afterEach(() => Promise.all(replicas.splice(0).map(({ stop }) => stop())));
  afterAll(() => Promise.all([postgres.stop(), simulator.close()]));

  const query = (sql: string, params?: unknown[]) => postgres.query(sql, params, url);

  async function start(env: Env = {}) {
    const replica = await startReplica(settingsFor(simulator, { DATABASE_URL: url, ...env }));
    replicas.push(replica);
    return replica;
  }

  describe('migrations', () => {
    const apply = async () => migrate(await reachPostgres({ url, dataDir: '', migrate: true }), 'apply');
    const tables = () => query(`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`);

    test('are applied once when many start at once', async () => {
      expect((await atOnce(6, apply)).flat()).toEqual(MIGRATIONS);
      const recorded = await query('SELECT migration_name FROM _prisma_migrations WHERE finished_at IS NOT NULL');
      expect(recorded.map(({ migration_name }) => migration_name)).toEqual(MIGRATIONS);
    });

    test('that fail leave nothing behind', async () => {
      await query('CREATE TABLE audit_events (theirs int)');
      await expect(apply()).rejects.toThrow(/is unchanged.*audit_events/);
      expect(await tables()).toEqual([{ tablename: 'audit_events' }]);
    });

    test.each([
      ['was edited', `checksum = 'another'`, 'has been edited'],
      ['never finished', 'finished_at = NULL', 'prisma migrate resolve'],
    ])('stop at one that %s, and name it', async (_, change, advice) => {
      await apply();
      await query(`UPDATE _prisma_migrations SET ${change}`);
      await expect(apply()).rejects.toThrow(new RegExp(`${MIGRATIONS[0]}.*${advice}`));
    });

    test('of a later release do not keep this one from starting, so that a rollback works', async () => {
      await apply();
      await query(`INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at)
                   VALUES ('id', 'checksum', '99990101000000_later', now())`);
      expect(await apply()).toEqual([]);
    });

    test('are left to `foyer migrate` under FOYER_MIGRATE=false', async () => {
      await expect(start({ FOYER_MIGRATE: 'false' })).rejects.toThrow(/ended \(1\)[^]*foyer migrate/);
      expect(await tables()).toEqual([]);

      const options = { cwd: scratchFolder('migrate').path, env: { DATABASE_URL: url } };
      await promisify(execFile)(process.execPath, [projectPath('dist/cli/foyer.js'), 'migrate'], options);
      const widget = await newVisitor(await start({ FOYER_MIGRATE: 'false' }));
      expect(outcomeOf(await widget.chat('Hello'))).toBe('done');
    });

    test('and everything after them keep to the ?schema= of the URL', async () => {
      await (await newVisitor(await start({ DATABASE_URL: `${url}?schema=Chat` }))).chat('Hello');
      await until(async () => (await query('SELECT 1 FROM "Chat".audit_events')).length === 2, 'the audit rows');
      expect(await tables()).toEqual([]);
    });
  });

  test('a database that refuses the connection ends the start, without showing the password', async () => {
    const DATABASE_URL = url.replace('foyer@', 'nobody:hunter2@');
    const failure = await start({ DATABASE_URL }).catch(String);
    expect(failure).toMatch(/ended \(1\)[^]*DATABASE_URL/);
    expect(failure).not.toContain('hunter2');
  });

  describe('the keyring', () => {
    async function open(current: string, ...previous: string[]) {
      const database = await openDatabase(url);
      return Keyring.open(database, { current, previous }).finally(() => database.onApplicationShutdown());
    }

    test('is the same for replicas that first start at once, and begins with the oldest secret', async () => {
      const keyrings = await atOnce(4, () => open(NEWER, NEW, OLD));
      const sealed = keyrings[0]!.seal('context', 'value');
      expect(keyrings.map((each) => [each.rootSecret, each.unseal('context', sealed)])).toEqual(
        Array(4).fill([OLD, 'value']),
      );
      expect(await postgres.dump(url)).not.toContain(OLD);
    });

    test('outlives two rotations, with replicas of the last stage restarting during each rollout', async () => {
      const sealed = (await open(OLD)).seal('context', 'value');
      const stages: [string, ...string[]][] = [
        [OLD],
        [OLD, NEW],
        [NEW, OLD],
        [NEW],
        [NEW, NEWER],
        [NEWER, NEW],
        [NEWER],
      ];
      for (const [index, stage] of stages.slice(1).entries()) {
        for (const secrets of [stage, stages[index]!, stage]) {
          const keyring = await open(...secrets);
          expect([keyring.rootSecret, keyring.unseal('context', sealed)]).toEqual([OLD, 'value']);
        }
      }
      await expect(open(OLD)).rejects.toThrow('No configured secret opens the keyring');
    });

    test('keeps a replica with the wrong secret from starting, and is unharmed by it', async () => {
      await open(OLD);
      const failure = await start({ DEWEE_WEBCHAT_SECRET: NEW }).catch(String);
      expect(failure).toMatch(/ended \(1\)[^]*FOYER_PREVIOUS_SECRETS/);
      expect(failure).not.toMatch(/No configured secret[^]*No configured secret/);
      expect(failure).not.toContain(NEW);
      expect((await open(OLD)).rootSecret).toBe(OLD);
    });

    test("in mid-rollout either replica takes the other's tokens, and a visitor who came back is kept", async () => {
      const [accepting, issuing] = await Promise.all([
        start({ DEWEE_WEBCHAT_SECRET: OLD, FOYER_PREVIOUS_SECRETS: NEW }),
        start({ DEWEE_WEBCHAT_SECRET: NEW, FOYER_PREVIOUS_SECRETS: OLD }),
      ]);
      const [returning, absent] = await atOnce(2, async () => (await newVisitor(accepting)).on(issuing));
      const { conversationId } = (await returning!.chat('Hello')).start;
      await returning!.session();
      expect(outcomeOf(await returning!.on(accepting).chat({ message: 'Again', conversationId }))).toBe('done');

      const rotated = await start({ DEWEE_WEBCHAT_SECRET: NEW });
      expect((await returning!.on(rotated).history(conversationId)).body.messages).toHaveLength(4);
      expect(refusalOf(await absent!.on(rotated).chat('Hello'))).toBe('401 unauthorized');
    });

    // Installations hold such values for ever. If this fails, mend the code: never write the fixture again.
    test('as release 0.1 stored it still opens, with what it sealed and the tokens of its time', async () => {
      const stored = JSON.parse(readFileSync(projectPath('test/fixtures/keyring-0.1.json'), 'utf8'));
      await (await openDatabase(url)).onApplicationShutdown();
      await query('INSERT INTO keyring (id, wrapped) VALUES (1, $1)', [stored.wrapped]);

      const keyring = await open(stored.secret);
      expect(keyring.rootSecret).toBe(stored.rootSecret);
      expect(keyring.unseal(stored.sealed.context, stored.sealed.text)).toEqual(stored.sealed.value);
      const widget = new Widget(await start({ DEWEE_WEBCHAT_SECRET: stored.secret }));
      expect((await widget.session({ token: stored.token })).body.visitorId).toBe(stored.visitorId);
    });
  });
});
