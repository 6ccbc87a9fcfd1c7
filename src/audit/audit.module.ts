import { Module } from '@nestjs/common';
import { Settings } from '../platform/config/settings.js';
import { RedisLink } from '../platform/redis/redis-link.js';
import { AuditCourier } from './audit-courier.js';
import { AuditLog } from './audit-log.js';
import { AuditTable } from './audit-table.js';
import { ChainKeys } from './chain/chain-keys.js';
import { ChainRows } from './chain/chain-rows.js';
import { ChainController } from './chain/chain.controller.js';
import { Pruner } from './chain/pruner.js';
import { Sealer } from './chain/sealer.js';
import { Verifier } from './chain/verifier.js';
import { Outbox } from './outbox.js';
import { Refusals } from './refusals.js';
import { AuditReader } from './search/audit-reader.js';
import { AuditSearch } from './search/audit-search.js';
import { AuditController } from './search/audit.controller.js';

@Module({
  controllers: [AuditController, ChainController],
  providers: [
    {
      provide: Outbox,
      inject: [RedisLink, Settings],
      useFactory: (redis: RedisLink | null, { audit }: Settings) => redis && new Outbox(redis, audit.outboxRows),
    },
    AuditCourier,
    AuditLog,
    AuditReader,
    AuditSearch,
    AuditTable,
    ChainKeys,
    ChainRows,
    Pruner,
    Refusals,
    Sealer,
    Verifier,
  ],
  exports: [AuditLog, AuditSearch, AuditTable, Outbox, Pruner],
})
export class AuditModule {}
