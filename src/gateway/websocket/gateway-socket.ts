import type { WebSocket } from 'ws';
import { fieldsOf, isObject, type JsonObject, parseJson } from '../../protocol/json.js';

export type Reply = { ok: true; payload: JsonObject } | { ok: false; error: JsonObject };

/** The gateway could not be asked, or did not answer. It says nothing about what the gateway did. */
export class SocketFailure extends Error {}

/** Listens to the agent events of one session. */
export interface SessionWatcher {
  readonly sessionKey: string;
  onEvent(event: JsonObject): void;
}

const AGENT_EVENT = '{"type":"event","event":"agent",';
const AGENT_EVENT_BYTES = Buffer.from(AGENT_EVENT);
/** What Linux lets a new connection leave unread. The gateway's own send buffer is the margin. */
const MAX_UNREAD_BYTES = 64 * 1024;

/** Protocol v3 on one open WebSocket. It has one identity for life, and serves one caller at a time. */
export class GatewaySocket {
  /** Empty until `connect` has answered, and on a gateway that names none. */
  role = '';
  /** False once the gateway has said that it is shutting down, or something may still arrive for an earlier caller. */
  reusable = true;
  watcher?: SessionWatcher;
  private readonly pending = new Map<string, (reply: Reply | SocketFailure) => void>();
  private requests = 0;
  private silentChecks = 0;
  /** Since `pause` was last called. */
  private framesRead = 0;
  private bytesRead = 0;
  /** Why the socket is no longer of use. */
  private failure?: string;

  constructor(
    private readonly ws: WebSocket,
    private readonly onClose: (socket: GatewaySocket) => void,
  ) {
    ws.on('message', (data: Buffer) => this.receive(data));
    ws.on('pong', () => (this.silentChecks = 0));
    ws.on('error', ({ message }) => this.fail(`the gateway socket failed: ${message}`));
    ws.on('close', (code) => this.fail(`the gateway closed the socket with code ${code}`));
  }

  get open(): boolean {
    return this.ws.readyState === this.ws.OPEN && !this.failure;
  }

  /** Whether the gateway shows this socket other users' events. Assumed unless it has said otherwise. */
  get seesTenant(): boolean {
    return this.role !== 'operator';
  }

  /** Writes a request, and calls back once: with the reply, or when the socket is lost. */
  send(method: string, params: object, onReply: (reply: Reply | SocketFailure) => void): void {
    if (this.failure) return onReply(new SocketFailure(this.failure));
    const id = `r${++this.requests}`;
    this.pending.set(id, onReply);
    this.ws.send(JSON.stringify({ type: 'req', id, method, params }));
  }

  /** Rejects with a `SocketFailure`. The gateway drops replies when it is busy, so every question needs a deadline. */
  ask(method: string, params: object, timeoutMs: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.reusable = false;
        reject(new SocketFailure(`the gateway did not answer ${method} within ${timeoutMs} ms`));
      }, timeoutMs);
      this.send(method, params, (reply) => {
        clearTimeout(timer);
        if (reply instanceof SocketFailure) reject(reply);
        else resolve(reply);
      });
    });
  }

  /** Call at intervals. A tool may be silent for minutes, so only a missing pong shows that the gateway is gone. */
  checkPulse(): void {
    this.silentChecks++;
    if (this.silentChecks === 2) this.ws.ping();
    if (this.silentChecks < 4) return;
    this.fail('the gateway stopped answering pings');
    this.ws.terminate();
  }

  /** A quiet socket has nothing to gain. One that is too busy might fill its buffer, and the gateway would drop frames. */
  pause(): boolean {
    if (this.framesRead > 1 && this.bytesRead <= MAX_UNREAD_BYTES) this.ws.pause();
    this.framesRead = this.bytesRead = 0;
    return this.ws.isPaused;
  }

  resume(): void {
    if (this.ws.isPaused) this.ws.resume();
  }

  close(): void {
    this.watcher = undefined;
    this.ws.close(1000);
    this.fail('the socket was closed');
  }

  private receive(data: Buffer): void {
    this.silentChecks = 0;
    this.framesRead++;
    this.bytesRead += data.length;
    if (this.seesTenant && this.isForeignEvent(data)) return;
    const frame = fieldsOf(parseJson(data.toString()));
    if (frame.type === 'res') this.settle(frame);
    else if (frame.event === 'agent' && isObject(frame.payload)) this.forward(frame.payload);
    else if (frame.event === 'shutdown') this.reusable = false;
  }

  /** Spares parsing the whole tenant's traffic. It is only a shortcut: `forward` decides what passes. */
  private isForeignEvent(data: Buffer): boolean {
    const isAgentEvent =
      data.length > AGENT_EVENT.length && AGENT_EVENT_BYTES.compare(data, 0, AGENT_EVENT.length) === 0;
    return isAgentEvent && !(this.watcher && data.includes(this.watcher.sessionKey));
  }

  /** The gateway shows a socket other visitors' events. This comparison is all that keeps them apart. */
  private forward(event: JsonObject): void {
    const key = this.watcher?.sessionKey;
    if (event.sessionKey === key || event.visibleSessionKey === key || event.runSessionKey === key)
      this.watcher?.onEvent(event);
  }

  private settle({ id, ok, payload, error }: JsonObject): void {
    if (typeof id !== 'string') return;
    const onReply = this.pending.get(id);
    this.pending.delete(id);
    onReply?.(ok === true ? { ok, payload: fieldsOf(payload) } : { ok: false, error: fieldsOf(error) });
  }

  private fail(reason: string): void {
    if (this.failure) return;
    this.failure = reason;
    this.onClose(this);
    for (const onReply of this.pending.values()) onReply(new SocketFailure(reason));
    this.pending.clear();
  }
}
