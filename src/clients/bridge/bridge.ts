import { once } from 'node:events';
import { createServer, IncomingMessage } from 'node:http';
import { Cipher } from '../../protocol/bridge/envelope.js';
import { BRIDGE_HOST, type Grant } from '../../protocol/bridge/grant.js';
import { webSocketOnly } from '../../protocol/websocket-only.js';
import { BRIDGE_LIMITS, type BridgeLimits } from './limits.js';
import { PageDoor, type PageEvent } from './page-door.js';
import { RequestRelay } from './request-relay.js';

export interface BridgeOptions {
  onPage?: (event: PageEvent) => void;
  limits?: Partial<BridgeLimits>;
}

export interface Bridge {
  /** Whoever waits for a response loses it. The page has the receipt. */
  close: () => Promise<void>;
}

/** Listens on the grant's port of 127.0.0.1, or rejects. It has no queue and no receipts: those are the page's. */
export async function startBridge(grant: Grant, options: BridgeOptions = {}): Promise<Bridge> {
  const limits = { ...BRIDGE_LIMITS, ...options.limits };
  const cipher = await Cipher.create(grant);
  const door = new PageDoor(grant, cipher, limits, options.onPage ?? (() => undefined));
  const relay = new RequestRelay(grant, cipher, limits, door);

  const server = createServer({
    IncomingMessage: webSocketOnly(IncomingMessage),
    requestTimeout: limits.transferMs,
    connectionsCheckingInterval: 1000,
  });
  server.maxConnections = limits.connections;
  server.on('request', (request, response) => void relay.handle(request, response));
  server.on('upgrade', (request, stream, head) => door.upgrade(request, stream, head));
  await once(server.listen(grant.port, BRIDGE_HOST), 'listening');
  return {
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      door.close();
      await closed;
    },
  };
}
