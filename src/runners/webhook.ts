import { createHmac } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type BeforeApplicationShutdown, Injectable } from '@nestjs/common';
import pRetry from 'p-retry';
import { Settings, type WebhookSettings } from '../platform/config/settings.js';
import { Outbound } from '../platform/http/outbound.js';
import { newId } from '../platform/ids.js';
import { Logger } from '../platform/telemetry/logger.js';
import { within } from '../platform/within.js';
import type { JsonObject } from '../protocol/json.js';

const ATTEMPT_TIMEOUT_MS = 10_000;
/** The pauses begin at 1 to 2 s and triple, so that they add up to between 2 and 4 minutes. */
const RETRIES = { retries: 5, minTimeout: 1000, factor: 3, randomize: true };
const MAX_UNDELIVERED = 1000;
const LAST_DELIVERY_MS = 2000;

/** The value of `webhook-signature`, as Standard Webhooks defines it. */
function signWebhook(key: Buffer, id: string, timestamp: string, body: string): string {
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

/** Tells operators that something waits for them. It is a nudge: the admin API has the record. */
@Injectable()
export class Webhook implements BeforeApplicationShutdown {
  private readonly undelivered = new Set<Promise<void>>();
  private readonly shutdown = new AbortController();

  constructor(
    private readonly settings: Settings,
    private readonly outbound: Outbound,
    private readonly logger: Logger,
  ) {
    setMaxListeners(MAX_UNDELIVERED, this.shutdown.signal);
  }

  /** Returns at once. `data` leaves Foyer, so it holds neither arguments nor anything personal. */
  announce(type: string, data: JsonObject): void {
    const { webhook } = this.settings.runners;
    if (!webhook) return;
    if (this.undelivered.size >= MAX_UNDELIVERED) return this.logger.warn({ type }, 'dropped a webhook: too many wait');

    const id = `msg_${newId()}`;
    const body = JSON.stringify({ type, timestamp: new Date(), data });
    const delivery: Promise<void> = pRetry(() => this.post(webhook, id, body), {
      ...RETRIES,
      signal: this.shutdown.signal,
    })
      .catch((err: unknown) => this.logger.warn({ type, err }, 'could not deliver a webhook'))
      .finally(() => this.undelivered.delete(delivery));
    this.undelivered.add(delivery);
  }

  async beforeApplicationShutdown(): Promise<void> {
    await within(LAST_DELIVERY_MS, Promise.all(this.undelivered));
    this.shutdown.abort();
  }

  private async post({ url, key }: WebhookSettings, id: string, body: string): Promise<void> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = signWebhook(key, id, timestamp, body);
    const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
    const { ok, status } = await this.outbound.json(url, { headers, body, timeoutMs: ATTEMPT_TIMEOUT_MS });
    if (!ok) throw new Error(`FOYER_WEBHOOK_URL answered ${status}`);
  }
}
