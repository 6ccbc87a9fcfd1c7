import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import type { Identity } from '../gateway/caller.js';
import { Prisma } from '../generated/prisma/client.js';
import { Settings } from '../platform/config/settings.js';
import { Database } from '../platform/database/database.js';
import { newId } from '../platform/ids.js';
import { Repeater } from '../platform/repeater.js';

const POLL_MS = 1000;
/** A row's time is that of its statement, which may commit after later ones. */
const OVERLAP_MS = 15_000;
const MIN_LIFE_MS = 30 * 24 * 3600_000;

const NOW = Prisma.sql`floor(extract(epoch FROM now()) * 1000)::bigint`;

interface Entry {
  key: string;
  erasedAt: number;
  turnsUntil: string | null;
}

const keyOf = (id: string): string => createHash('sha256').update(id).digest('hex');

/** Who has been erased, by a hash of each of their ids, for as long as a token lasts. Every replica holds the list. */
@Injectable()
export class Erasures implements OnModuleInit, OnModuleDestroy {
  private readonly entries = new Map<string, Entry>();
  private readonly listeners: (() => void)[] = [];
  /** While Postgres is down nobody can be erased, so the list stays right. */
  private readonly polls = new Repeater(POLL_MS, () => this.read().catch(() => undefined));
  private readonly lifeMs: number;
  private readUntil = 0;

  constructor(
    private readonly database: Database,
    { chat }: Settings,
  ) {
    this.lifeMs = Math.max(chat.sessionTtlMs, MIN_LIFE_MS);
  }

  async onModuleInit(): Promise<void> {
    await this.read();
    this.polls.start();
  }

  onModuleDestroy(): void {
    void this.polls.stop();
  }

  /** Whether a token is void. An anonymous id is given up for good, but a user may sign in afresh. */
  covers(visitorId: string, identity: Identity | undefined): boolean {
    const issuedAt = identity?.issuedAt ?? 0;
    return [visitorId, identity?.subjectDigest].some((id) => issuedAt <= (this.entryOf(id)?.erasedAt ?? -1));
  }

  coversTurn({ visitorId, turnId }: { visitorId: string; turnId: string }): boolean {
    return turnId <= (this.entryOf(visitorId)?.turnsUntil ?? '');
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Voids the tokens of these visitor ids and subject digests, and stops their turns. Waits for a poll everywhere. */
  async announce(ids: string[]): Promise<void> {
    await this.store(ids, null, null);
    await sleep(POLL_MS * 1.25);
  }

  /** From now on their audit rows from before `rowsUntil`, or of a turn that has begun, land without the person. */
  close(ids: string[], rowsUntil: number): Promise<void> {
    return this.store(ids, rowsUntil, newId());
  }

  async dropExpired(): Promise<void> {
    const before = Date.now() - this.lifeMs;
    await this.database.prisma.erasure.deleteMany({ where: { erasedAt: { lt: before } } });
    for (const { key, erasedAt } of this.entries.values()) if (erasedAt < before) this.entries.delete(key);
  }

  private entryOf(id: string | undefined): Entry | undefined {
    return id && this.entries.size > 0 ? this.entries.get(keyOf(id)) : undefined;
  }

  /** The time is Postgres's, like a token's time of issue. */
  private async store(ids: string[], rowsUntil: number | null, turnsUntil: string | null): Promise<void> {
    await this.database.prisma.$executeRaw`
      INSERT INTO ${this.database.table('erasures')} AS old (key, erased_at, rows_until, turns_until)
      SELECT unnest(${ids.map(keyOf)}::text[]), ${NOW}, ${rowsUntil}::bigint, ${turnsUntil}::text
      ON CONFLICT (key) DO UPDATE SET erased_at = excluded.erased_at,
        rows_until = greatest(old.rows_until, excluded.rows_until), turns_until = greatest(old.turns_until, excluded.turns_until)`;
    await this.read();
  }

  private async read(): Promise<void> {
    const rows = await this.database.rows<Entry>(Prisma.sql`
      SELECT key, erased_at::float8 AS "erasedAt", turns_until AS "turnsUntil"
      FROM ${this.database.table('erasures')} WHERE erased_at > ${this.readUntil - OVERLAP_MS}`);
    const news = rows.filter(({ key, erasedAt }) => erasedAt > (this.entries.get(key)?.erasedAt ?? 0));
    for (const entry of news) {
      this.entries.set(entry.key, entry);
      this.readUntil = Math.max(this.readUntil, entry.erasedAt);
    }
    if (news.length > 0) for (const listener of this.listeners) listener();
  }
}
