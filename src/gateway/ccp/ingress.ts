import { isIP } from 'node:net';
import type { CcpSettings } from '../../platform/config/settings.js';
import { isSuccess, type Outbound, type OutboundRequest, readJson } from '../../platform/http/outbound.js';
import { freshBytes } from '../../platform/random.js';
import { isObject, type JsonObject } from '../../protocol/json.js';
import type { Provenance } from '../caller.js';
import { toGatewayError } from '../upstream-errors.js';
import { toRefusal } from './ccp-errors.js';

const TIMEOUT_MS = 15_000;

export interface IngressCall {
  from: Provenance;
  edgeToken?: string;
  body: object;
  idempotencyKey?: string;
  timeoutMs?: number;
}

/** CCP's webchat routes, one call at a time. Failures are `FoyerError`s. */
export class Ingress {
  constructor(
    private readonly settings: CcpSettings,
    private readonly outbound: Outbound,
  ) {}

  /** Without a `call` it is a GET on nobody's behalf. */
  async json(route: string, call?: IngressCall): Promise<JsonObject> {
    const answer = await this.outbound
      .json(`${this.settings.url}/${route}`, { ...this.requestFor(call), timeoutMs: call?.timeoutMs ?? TIMEOUT_MS })
      .catch((error: unknown) => Promise.reject(toGatewayError(error)));
    if (!answer.ok || !isObject(answer.body)) throw toRefusal(route, answer);
    return answer.body;
  }

  async chat(call: IngressCall, signal: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
    const answer = await this.outbound.stream(
      `${this.settings.url}/chat`,
      this.requestFor(call, 'text/event-stream'),
      signal,
    );
    if (!isSuccess(answer.statusCode)) throw toRefusal('chat', await readJson(answer));
    return answer.body;
  }

  private requestFor(call: IngressCall | undefined, accept = 'application/json'): OutboundRequest {
    const headers = { authorization: `Bearer ${this.settings.secret}`, accept };
    if (!call) return { headers };
    const { from, edgeToken, body, idempotencyKey } = call;
    return {
      body,
      headers: {
        ...headers,
        'x-dewee-webchat-session': edgeToken,
        'x-dewee-visitor-origin': from.origin,
        'x-dewee-visitor-ip': isIP(from.ip ?? '') ? from.ip?.replace(/%.*/, '') : undefined,
        'x-request-id': `dwc-${freshBytes(12).toString('base64url')}`,
        'idempotency-key': idempotencyKey,
      },
    };
  }
}
