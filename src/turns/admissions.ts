import { Injectable } from '@nestjs/common';
import { AuditLog } from '../audit/audit-log.js';
import type { Caller } from '../gateway/caller.js';
import type { Conversation } from '../gateway/gateway.js';
import { Settings } from '../platform/config/settings.js';
import { newId } from '../platform/ids.js';
import { Keyring } from '../platform/keys/keyring.js';
import { FoyerError, MAX_RETRY_AFTER_MS } from '../protocol/errors.js';
import { costOf } from './cost.js';
import { DAY_MS, reservationFor } from './leases/budgets.js';
import { type Lease, Ledger, type TurnAddress, type Verdict } from './leases/ledger.js';
import { TurnMeter } from './turn-meter.js';
import { type Ending, endRow, startRows } from './turn-records.js';
import type { TurnRequest } from './turn-request.js';

/** The widget disables Send for this long. A run that was just stopped needs about that to wind down. */
const BUSY_WAIT_MS = 2000;

export interface Admission {
  mayBeBusy: boolean;
  /** The request has been made before, and this is its turn. No lease was taken. */
  repeatOf?: TurnAddress;
}

export interface Settlement {
  /** Unset when there is nothing for this replica to record. */
  ending?: Ending;
  mayBeRunning: boolean;
  refused?: boolean;
}

/** The books of a turn: it runs only with a lease and a durable audit row, and ends with another row. */
@Injectable()
export class Admissions {
  constructor(
    private readonly ledger: Ledger,
    private readonly audit: AuditLog,
    private readonly keyring: Keyring,
    private readonly meter: TurnMeter,
    private readonly settings: Settings,
  ) {}

  leaseFor({ conversation: { caller, agent, id }, input, resumable, toolbox }: TurnRequest): Lease {
    const turnId = newId();
    const { visitorId, identity, edge, ownGateway } = caller;
    return {
      turnId,
      epoch: 1,
      visitorId,
      agent,
      conversationId: id,
      startedAt: Date.now(),
      actionsHash: input.manifest?.hash,
      subjectDigest: identity?.subjectDigest,
      sealedCaller: identity || edge || ownGateway ? this.keyring.seal(`caller:${turnId}`, caller) : undefined,
      ownGateway: ownGateway && true,
      resumable,
      reservation: reservationFor(caller, this.settings.budgets),
      mayCall: toolbox && true,
    };
  }

  /** What another replica's lease was for. */
  conversationOf({ turnId, visitorId, agent, conversationId, sealedCaller }: Lease): Conversation {
    const caller = sealedCaller
      ? (this.keyring.unseal(`caller:${turnId}`, sealedCaller) as Caller | undefined)
      : undefined;
    return { caller: caller ?? { visitorId }, agent, id: conversationId };
  }

  async admit(lease: Lease, request: TurnRequest): Promise<Admission> {
    const rows = startRows(lease, request, this.settings.audit.content);
    const verdict = await this.ledger.admit(lease, rows);
    if (!verdict.admitted && verdict.reason === 'budget') this.meter.overBudget(verdict.budget);
    if (!verdict.admitted) return { mayBeBusy: false, repeatOf: repeatOrRefuse(lease, verdict) };

    if (!verdict.recorded) {
      const attempted = this.audit.writable;
      if (!attempted || !(await this.audit.secure(rows))) {
        // Rows that were offered to a store may yet land, and then need their ending.
        const ending = attempted ? ({ outcome: 'unavailable' } as const) : undefined;
        await this.settle(lease, { ending, mayBeRunning: verdict.mayBeBusy, refused: true });
        throw new FoyerError('unavailable', { retryAfterMs: BUSY_WAIT_MS });
      }
    }
    return verdict;
  }

  /** Never rejects. */
  async settle(lease: Lease, { ending, mayBeRunning, refused }: Settlement): Promise<void> {
    const cost = ending ? costOf(lease, ending, refused) : { charged: refused ? 0 : undefined };
    if (ending) this.meter.ended(lease, ending.outcome, cost.tokens);
    const rows = ending ? [endRow(lease, ending, cost, this.settings.audit.content)] : [];
    if (!(await this.ledger.release(lease, { rows, mayBeRunning, refused, charged: cost.charged })))
      this.audit.queue(rows);
  }
}

function repeatOrRefuse(
  { visitorId, agent, resumable, startedAt }: Lease,
  verdict: Verdict & { admitted: false },
): TurnAddress {
  switch (verdict.reason) {
    case 'repeat': {
      const [turnId = '', conversationId = '', fingerprint] = verdict.keyRecord.split(' ');
      if (fingerprint !== resumable?.fingerprint) throw new FoyerError('idempotency_key_reused');
      return { turnId, visitorId, agent, conversationId };
    }
    case 'rate':
      throw new FoyerError('rate_limited', { retryAfterMs: verdict.waitMs });
    case 'busy':
      throw new FoyerError('RATE_LIMITED', {
        message: 'The previous message is still being answered.',
        retryAfterMs: BUSY_WAIT_MS,
      });
    case 'budget':
      throw new FoyerError('RATE_LIMITED', {
        message: `${verdict.budget === 'visitor' ? 'Your' : "The assistant's"} allowance for today is used up.`,
        retryAfterMs: Math.min(DAY_MS - (startedAt % DAY_MS), MAX_RETRY_AFTER_MS),
        reason: 'budget',
      });
    case 'crowded':
      throw new FoyerError('RATE_LIMITED', {
        message: 'Too many answers are under way at once.',
        retryAfterMs: BUSY_WAIT_MS,
      });
  }
}
