import type { OnApplicationShutdown } from '@nestjs/common';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { Agent, type Dispatcher, request } from 'undici';
import { WebSocket } from 'ws';
import { parseJson } from '../../protocol/json.js';
import type { ProxyRule } from '../../protocol/proxy-rule.js';
import { within } from '../within.js';
import { dispatcherFor, through, TUNNEL_TIMEOUT_MS } from './dispatcher.js';
import { type Foreign, pinnedLookup, pinnedTarget } from './foreign.js';
import { SHARED_READ_BUFFER } from './shared-read-buffer.js';

/** A whole history arrives as one frame or body. */
const MAX_INBOUND_BYTES = 32 * 1024 * 1024;
/** For a command that downloads an export. */
export const ANY_SIZE = -1;
/** From a server that a visitor named. */
const MAX_FOREIGN_BYTES = 2 * 1024 * 1024;

export type { Foreign };

export interface OutboundRequest {
  method?: Dispatcher.HttpMethod;
  headers?: Record<string, string | string[] | undefined>;
  /** Sent as JSON. A string is JSON already. */
  body?: object | string;
}

export interface JsonRequest extends OutboundRequest {
  /** For the whole exchange, the answer's body included. */
  timeoutMs: number;
  foreign?: Foreign;
}

export interface JsonAnswer {
  status: number;
  ok: boolean;
  headers: Dispatcher.ResponseData['headers'];
  /** `undefined` when it is not JSON. */
  body: unknown;
}

/** Every call that leaves the service goes through here. No redirect is ever followed. */
export class Outbound implements OnApplicationShutdown {
  private readonly dispatcher: Dispatcher;

  constructor(
    private readonly proxies: ProxyRule,
    maxResponseSize: number = MAX_INBOUND_BYTES,
  ) {
    // Each caller has a deadline of its own.
    this.dispatcher = dispatcherFor(proxies, { maxResponseSize, headersTimeout: 0, bodyTimeout: 0 });
  }

  async json(url: string, call: JsonRequest): Promise<JsonAnswer> {
    const { foreign } = call;
    if (!foreign) return exchangeJson(this.dispatcher, url, call);
    const proxy = this.proxies.proxyFor(url);
    const limits = { maxResponseSize: MAX_FOREIGN_BYTES };
    const own = proxy ? through(proxy, limits) : new Agent({ ...limits, connect: { lookup: pinnedLookup(foreign) } });
    const target = proxy ? pinnedTarget(url, foreign) : { url };
    try {
      return await exchangeJson(own, target.url, { ...call, headers: { ...call.headers, ...target.headers } });
    } finally {
      await own.destroy();
    }
  }

  /** The caller must read the answer's body, or abort. */
  stream(url: string, call: OutboundRequest, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    return send(this.dispatcher, url, call, signal);
  }

  webSocket(url: string, foreign?: Foreign): WebSocket {
    const options = {
      perMessageDeflate: false,
      // Frames are decoded as they are parsed, and most of an admin socket's never are.
      skipUTF8Validation: true,
      maxPayload: foreign ? MAX_FOREIGN_BYTES : MAX_INBOUND_BYTES,
    };
    const proxy = this.proxies.proxyFor(url);
    const direct = { onread: SHARED_READ_BUFFER, lookup: foreign && pinnedLookup(foreign) };
    if (!proxy) return new WebSocket(url, { ...options, ...direct });
    const { url: target, headers } = pinnedTarget(url, foreign);
    const agent = new HttpsProxyAgent(proxy, { timeout: TUNNEL_TIMEOUT_MS });
    return new WebSocket(target, { ...options, headers, agent });
  }

  async onApplicationShutdown(): Promise<void> {
    await this.dispatcher.destroy();
  }
}

export const isSuccess = (status: number): boolean => status >= 200 && status < 300;

export async function readJson({ statusCode: status, headers, body }: Dispatcher.ResponseData): Promise<JsonAnswer> {
  return { status, ok: isSuccess(status), headers, body: parseJson(await body.text()) };
}

/** undici does not heed a signal while it is still connecting. */
async function exchangeJson(dispatcher: Dispatcher, url: string, call: JsonRequest): Promise<JsonAnswer> {
  const { timeoutMs } = call;
  const answer = await within(timeoutMs, send(dispatcher, url, call, AbortSignal.timeout(timeoutMs)).then(readJson));
  if (!answer) throw new DOMException(`no answer within the timeout of ${timeoutMs} ms`, 'TimeoutError');
  return answer;
}

function send(
  dispatcher: Dispatcher,
  url: string,
  { method, headers, body }: OutboundRequest,
  signal: AbortSignal,
): Promise<Dispatcher.ResponseData> {
  return request(url, {
    dispatcher,
    signal,
    method: method ?? (body ? 'POST' : 'GET'),
    headers: { accept: 'application/json', 'content-type': body && 'application/json', ...headers },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
}
