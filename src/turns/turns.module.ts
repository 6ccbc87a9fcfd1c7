import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { Outbox } from '../audit/outbox.js';
import { GatewayModule } from '../gateway/gateway.module.js';
import { IdentityModule } from '../identity/identity.module.js';
import { longestTurnMs, Settings } from '../platform/config/settings.js';
import { Keyring } from '../platform/keys/keyring.js';
import { RedisLink } from '../platform/redis/redis-link.js';
import { VisitorsModule } from '../visitors/visitors.module.js';
import { Admissions } from './admissions.js';
import { BudgetRecall } from './budget-recall.js';
import { FailoverLedger } from './leases/failover-ledger.js';
import { Ledger, lifetimesFor } from './leases/ledger.js';
import { MemoryLedger } from './leases/memory-ledger.js';
import { RedisLedger } from './leases/redis-ledger.js';
import { Roster } from './leases/roster.js';
import { Followers } from './resume/followers.js';
import { LogStore } from './resume/log-store.js';
import { TurnLogs } from './resume/turn-logs.js';
import { Rounds } from './rounds/rounds.js';
import { Stops } from './stops.js';
import { Takeovers } from './takeovers.js';
import { TurnMeter } from './turn-meter.js';
import { Turns } from './turns.js';
import { UnendedTurns } from './unended-turns.js';

function chooseLedger({ limits, chat, budgets }: Settings, redis: RedisLink | null, outbox: Outbox | null): Ledger {
  const rules = {
    messages: limits.messages,
    maxTurnsPerVisitor: chat.maxTurnsPerVisitor,
    lifetimes: lifetimesFor(longestTurnMs(chat)),
    budgets: budgets?.limits,
  };
  const local = new MemoryLedger(rules);
  if (!redis || !outbox) return local;
  const roster = new Roster(redis);
  return new FailoverLedger(roster, new RedisLedger(redis, roster, outbox, rules), local);
}

function openLogStore({ chat }: Settings, redis: RedisLink | null, keyring: Keyring): LogStore | null {
  return redis && new LogStore(redis, keyring, lifetimesFor(longestTurnMs(chat)));
}

@Module({
  imports: [AuditModule, GatewayModule, IdentityModule, VisitorsModule],
  providers: [
    { provide: Ledger, inject: [Settings, RedisLink, Outbox], useFactory: chooseLedger },
    { provide: LogStore, inject: [Settings, RedisLink, Keyring], useFactory: openLogStore },
    Admissions,
    BudgetRecall,
    Followers,
    Rounds,
    Stops,
    Takeovers,
    TurnLogs,
    TurnMeter,
    Turns,
    UnendedTurns,
  ],
  exports: [Followers, Ledger, Stops, Turns],
})
export class TurnsModule {}
