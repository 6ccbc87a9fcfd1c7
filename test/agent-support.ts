import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, jest } from '@jest/globals';
import { WebSocket } from 'ws';
import { AgentClient, type BridgeOptions, startBridge } from '../src/clients/bridge/index.js';
import { PageActions } from '../src/clients/browser/index.js';
import { answerBridge } from '../src/clients/browser/local-agents/answer-bridge.js';
import { Endpoint } from '../src/clients/browser/local-agents/endpoint.js';
import { JOURNAL_LIMITS } from '../src/clients/browser/local-agents/saved-grants.js';
import { MemoryReceipts } from '../src/clients/browser/storage/memory-receipts.js';
import { Cipher } from '../src/protocol/bridge/envelope.js';
import { createGrant, type Grant, hostOf, pathOf } from '../src/protocol/bridge/grant.js';
import { SocketWire } from '../src/protocol/bridge/socket-wire.js';
import type { ReceiptStore } from '../src/protocol/receipts.js';
import { freePort } from './support/ports.js';

export const ORIGIN = 'https://shop.example';

export const call = (name: string, args?: unknown) => ({ operation: 'action', name, args });
export const resultOf = (requestId: string) => ({ operation: 'result', requestId });
export const failing = (code: string, more = {}) => ({ ok: false, error: { code, ...more } });

export function saveGrant(folder: string, grant: Grant): string {
  const file = join(folder, `${grant.agentId}.json`);
  writeFileSync(file, JSON.stringify(grant));
  return file;
}

/** Closes what it is given after each test, the latest first. */
export function useCleanup(): (close: () => unknown) => void {
  const closers: (() => unknown)[] = [];
  afterEach(async () => {
    for (const close of closers.splice(0).reverse()) await close();
  });
  return (close) => void closers.push(close);
}

export async function dial(grant: Grant, headers = {}, path = pathOf(grant, 'app')) {
  const socket = new WebSocket(`ws://${hostOf(grant)}${path}`, { headers: { origin: grant.origin, ...headers } });
  const wire = new SocketWire(socket);
  const closed = new Promise((resolve) => socket.on('close', resolve).on('error', () => {}));
  await once(socket, 'open');
  return { socket, wire, closed };
}

/** A grant, with the page's own endpoint in this process. `pay` waits for an answer to one of `questions`. */
export function useAgents() {
  const later = useCleanup();
  return async function setUp({ receipts = new MemoryReceipts(JOURNAL_LIMITS) as ReceiptStore, bridged = true } = {}) {
    const grant = createGrant({ name: 'Terminal', origin: ORIGIN, port: await freePort() });
    const cipher = await Cipher.create(grant);
    const actions = new PageActions();
    const runs: unknown[] = [];
    const questions: ((denial?: string) => void)[] = [];
    const parameters = { type: 'object', properties: { cents: { type: 'integer' } } };
    const handler = (args: unknown) => runs.push(args);
    actions.register({ name: 'count', description: 'Counts.', sensitivity: 'read', handler });
    actions.register({ name: 'pay', description: 'Pays.', sensitivity: 'destructive', parameters, handler });
    const ask = () => new Promise<string | undefined>((resolve) => questions.push(resolve));
    const onUse = jest.fn();
    const endpoint = new Endpoint({ actions, ask, cipher, receipts, onUse, signal: new AbortController().signal });

    async function serve(options?: BridgeOptions) {
      const bridge = await startBridge(grant, options);
      later(() => bridge.close());
      return bridge;
    }
    async function connect() {
      const page = await dial(grant);
      later(() => page.socket.terminate());
      await new Promise<void>((onReady) => void answerBridge(page.wire, { cipher, endpoint, onReady }));
      return page;
    }
    const bridge = bridged ? await serve() : undefined;
    const page = bridged ? await connect() : undefined;
    const client = await AgentClient.create(grant);
    return { grant, cipher, actions, runs, questions, onUse, endpoint, client, serve, connect, bridge, page, later };
  };
}
