import { Redis } from 'ioredis';
import { freePort, LOOPBACK } from './ports.js';
import { launch, scratchFolder } from './process.js';
import { programPath } from './programs.js';
import { startStore, type Store } from './store.js';

export interface TestRedis extends Store {
  /** Runs one command on a connection of its own, as `redis-cli` would: `command('FLUSHALL')`. */
  command: <Reply = any>(name: string, ...args: (string | number)[]) => Promise<Reply>;
  /** Every key and its value, uncompressed, as they were at one moment. */
  dump: () => Promise<string>;
}

const DUMP_ALL = `
  local all = {}
  for index, key in ipairs(redis.call('KEYS', '*')) do all[index] = key .. ' ' .. redis.call('DUMP', key) end
  return all`;

/** A Redis of the test's own. As in the deployment, its data survives a restart and is never evicted. */
export async function startRedis(extraArgs: string[] = []): Promise<TestRedis> {
  const port = await freePort();
  const url = `redis://${LOOPBACK}:${port}`;
  const cwd = scratchFolder('redis').path;
  const args = ['--bind', LOOPBACK, '--port', String(port), '--save', '', '--appendonly', 'yes', '--appendfsync', 'no'];
  const store = await startStore(url, () =>
    launch(programPath('redis'), [...args, ...extraArgs], {
      cwd,
      ready: (log) => log.includes('Ready to accept connections'),
    }),
  );

  async function command<Reply>(name: string, ...commandArgs: (string | number)[]) {
    const client = new Redis(url, { retryStrategy: () => null });
    try {
      return (await client.call(name, ...commandArgs)) as Reply;
    } finally {
      client.disconnect();
    }
  }

  async function dump() {
    await command('CONFIG', 'SET', 'rdbcompression', 'no');
    return (await command<string[]>('EVAL', DUMP_ALL, 0)).join('\n');
  }

  return Object.assign(store, { command, dump });
}
