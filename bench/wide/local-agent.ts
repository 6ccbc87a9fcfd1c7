import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { WebSocket } from 'ws';
import { PageActions } from '../../src/clients/browser/actions/page-actions.js';
import { answerBridge } from '../../src/clients/browser/local-agents/answer-bridge.js';
import { Endpoint } from '../../src/clients/browser/local-agents/endpoint.js';
import { MemoryReceipts } from '../../src/clients/browser/storage/memory-receipts.js';
import { Cipher } from '../../src/protocol/bridge/envelope.js';
import { createGrant, type Grant, hostOf, pathOf } from '../../src/protocol/bridge/grant.js';
import { SocketWire } from '../../src/protocol/bridge/socket-wire.js';
import { freePort } from '../../test/support/ports.js';
import { launch, type RunningProcess, scratchFolder } from '../../test/support/process.js';
import type { Stopwatch } from './survey.js';

const REQUEST = JSON.stringify({ operation: 'action', name: 'read' });

/** The commands alone, with a page in this process. `npm run bench:agents` times the way through a browser. */
export async function timeAgentCommands(foyer: string, stopwatch: Stopwatch): Promise<void> {
  const grant = createGrant({ name: 'Bench', origin: 'https://shop.example', port: await freePort() });
  const file = join(scratchFolder('agent').path, 'grant.json');
  writeFileSync(file, JSON.stringify(grant));
  const argsOf = (name: string): string[] => [foyer, 'agent', name, file];

  let bridge: RunningProcess | undefined;
  const mcp = new Client({ name: 'bench', version: '1' });
  const serve = async (): Promise<void> => {
    bridge = await launch(process.execPath, argsOf('serve'), { ready: (log) => log.includes('listens') });
  };
  const request = (): Promise<unknown> => {
    const running = promisify(execFile)(process.execPath, argsOf('request'));
    running.child.stdin?.end(REQUEST);
    return running;
  };
  const listTools = async (): Promise<void> => {
    await mcp.connect(new StdioClientTransport({ command: process.execPath, args: argsOf('mcp') }));
    if ((await mcp.listTools()).tools[0]?.name !== 'read') throw new Error("The page's action is not a tool.");
  };
  try {
    await stopwatch.time('`foyer agent serve`, until it is ready', serve, 1);
    await connectPage(grant);
    await stopwatch.time('`foyer agent request`', request, 1);
    await stopwatch.time('`foyer agent mcp`, until it lists the tools', listTools, 1);
  } finally {
    await mcp.close();
    await bridge?.stop();
  }
}

/** It lasts as long as the bridge. */
async function connectPage(grant: Grant): Promise<void> {
  const actions = new PageActions();
  actions.register({ name: 'read', description: 'Reads', sensitivity: 'read', handler: () => 1 });
  const cipher = await Cipher.create(grant);
  const receipts = new MemoryReceipts({ receipts: 100, bytes: 2 ** 20, responseBytes: 1024 });
  const { signal } = new AbortController();
  const endpoint = new Endpoint({ actions, cipher, receipts, signal, ask: async () => undefined });
  const socket = new WebSocket(`ws://${hostOf(grant)}${pathOf(grant, 'app')}`, { origin: grant.origin });
  await once(socket, 'open');
  await new Promise<void>((onReady) => void answerBridge(new SocketWire(socket), { cipher, endpoint, onReady }));
}
