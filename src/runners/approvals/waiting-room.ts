import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { AuditLog } from '../../audit/audit-log.js';
import { Repeater } from '../../platform/repeater.js';
import { within } from '../../platform/within.js';
import { targetOf } from '../catalogue.js';
import { Webhook } from '../webhook.js';
import { approvalEvent } from './approval-records.js';
import { type Approval, ApprovalTable, type Decision } from './approval-table.js';

const POLL_MS = 250;
const SWEEP_MS = 10_000;
/** A stop must not wait for a Postgres that is frozen. */
const EXPIRE_WITHIN_MS = 500;
const EXPIRED: Decision = { state: 'expired' };

/** The approvals that this replica's turns wait for. A decision may be taken on any replica, so Postgres is asked. */
@Injectable()
export class WaitingRoom implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly waiting = new Map<string, (decision: Decision) => void>();
  private readonly poller = new Repeater(POLL_MS, () => this.poll().catch(tryAgainLater));
  private readonly sweeper = new Repeater(SWEEP_MS, () => this.sweep().catch(tryAgainLater));

  constructor(
    private readonly table: ApprovalTable,
    private readonly audit: AuditLog,
    private readonly webhook: Webhook,
  ) {}

  onApplicationBootstrap(): void {
    this.sweeper.start();
  }

  async onModuleDestroy(): Promise<void> {
    await within(EXPIRE_WITHIN_MS, this.sweeper.stop());
  }

  /** From now on it can be decided. */
  async open(approval: Approval): Promise<void> {
    await this.table.add(approval);
    this.audit.record(approvalEvent(approval, 'pending'));
    if (approval.decider !== 'operator') return;
    const { id, agent, expiresAt } = approval;
    this.webhook.announce('approval.waiting', { id, agent, ...targetOf(approval), expiresAt: expiresAt.toISOString() });
  }

  /** Ends with its decision, its time or the signal. Never rejects. */
  async wait(approval: Approval, signal: AbortSignal): Promise<Decision> {
    const { id, expiresAt } = approval;
    if (this.waiting.size === 0) this.poller.start();
    const decided = new Promise<Decision>((resolve) => {
      this.waiting.set(id, resolve);
      if (signal.aborted) resolve(EXPIRED);
      signal.addEventListener('abort', () => resolve(EXPIRED), { once: true });
    });
    const decision = (await within(expiresAt.getTime() - Date.now(), decided)) ?? EXPIRED;
    this.waiting.delete(id);
    if (this.waiting.size === 0) void this.poller.stop();
    if (decision !== EXPIRED) return decision;
    return (await within(EXPIRE_WITHIN_MS, this.expire(approval).catch(tryAgainLater))) ?? EXPIRED;
  }

  /** Spares the wait for the next poll when the decision was taken here. */
  notify(id: string, decision: Decision): void {
    this.waiting.get(id)?.(decision);
  }

  /** A decision that came at the last moment was accepted, so it stands. */
  private async expire(approval: Approval): Promise<Decision | undefined> {
    if (!(await this.table.expire(approval.id))) return (await this.table.hold([approval.id])).get(approval.id);
    this.audit.record(approvalEvent(approval, 'expired'));
    return EXPIRED;
  }

  private async poll(): Promise<void> {
    const ids = [...this.waiting.keys()];
    const decisions = await this.table.hold(ids);
    for (const id of ids) {
      const decision = decisions.get(id) ?? EXPIRED;
      if (decision.state !== 'pending') this.notify(id, decision);
    }
  }

  private async sweep(): Promise<void> {
    for (const orphan of await this.table.sweep()) this.audit.record(approvalEvent(orphan, 'expired'));
  }
}

/** The database logs its own faults, and a sweep expires whatever was left open. */
function tryAgainLater(): undefined {
  return undefined;
}
