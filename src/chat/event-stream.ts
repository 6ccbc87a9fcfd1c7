import type { ServerResponse } from 'node:http';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Metrics } from '../platform/telemetry/metrics.js';
import type { FoyerError } from '../protocol/errors.js';
import type { TurnEvent } from '../protocol/wire.js';
import type { TurnReader } from '../turns/turn-request.js';

const PING_INTERVAL_MS = 15_000;
/** What a reader may leave unread beyond the kernel's buffers. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
/** For reading what is left after the turn has ended. */
const LINGER_MS = 30_000;

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

const PING = ': ping\n\n';

function framesOf(events: TurnEvent[], ids: string[] | undefined): string {
  return events.reduce(
    (frames, event, index) => `${frames}${ids ? `id: ${ids[index]}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
    '',
  );
}

/** A turn as server-sent events. Nothing is written before the first, so until then it can still be refused as JSON. */
class EventStream implements TurnReader {
  /** `response` and `fail` are dropped at the end: V8 keeps what has been in a busy Set or Map until a full collection. */
  constructor(
    private readonly open: Set<EventStream>,
    private response?: ServerResponse,
    private fail?: (error: FoyerError) => void,
  ) {}

  refuse(error: FoyerError): void {
    this.fail?.(error);
  }

  send(events: TurnEvent[], ids?: string[]): void {
    if (events.length > 0) this.write(framesOf(events, ids));
    else if (!this.response?.headersSent) this.ping();
  }

  ping(): void {
    this.write(PING);
  }

  end(events: TurnEvent[], ids?: string[]): void {
    const { response } = this;
    this.open.delete(this);
    this.response = this.fail = undefined;
    if (!response || response.destroyed) return;
    if (!response.headersSent) response.writeHead(200, HEADERS);
    response.end(framesOf(events, ids));
    if (response.writableLength === 0) return;
    const timer = setTimeout(() => response.destroy(), LINGER_MS);
    response.once('close', () => clearTimeout(timer));
  }

  onHangUp(listener: () => void): void {
    const { response } = this;
    if (!response) return;
    if (response.destroyed) return listener();
    response.on('close', () => {
      this.open.delete(this);
      if (!response.writableEnded) listener();
    });
  }

  private write(text: string): void {
    const { response } = this;
    if (!response || response.destroyed) return;
    // The gateway cannot be asked to wait, so a reader that does not keep up is let go.
    if (response.writableLength > MAX_BACKLOG_BYTES) return void response.destroy();
    if (!response.headersSent) {
      response.writeHead(200, HEADERS);
      this.open.add(this);
    }
    response.write(text);
  }
}

/** Makes streams, and keeps proxies from closing the quiet ones. */
@Injectable()
export class EventStreams implements OnModuleDestroy {
  private readonly open = new Set<EventStream>();
  private readonly timer = setInterval(() => this.open.forEach((stream) => stream.ping()), PING_INTERVAL_MS).unref();

  constructor(metrics: Metrics) {
    metrics.gauge('foyer_open_streams', 'Event streams that are open to browsers.', () => this.open.size);
  }

  to(response: ServerResponse, refuse: (error: FoyerError) => void): TurnReader {
    return new EventStream(this.open, response, refuse);
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }
}
