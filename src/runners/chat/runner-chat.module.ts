import { Module } from '@nestjs/common';
import { AuditModule } from '../../audit/audit.module.js';
import { GatewayModule } from '../../gateway/gateway.module.js';
import { LimitsModule } from '../../limits/limits.module.js';
import { Toolboxes } from '../../turns/rounds/toolbox.js';
import { VisitorsModule } from '../../visitors/visitors.module.js';
import { ApprovalTable } from '../approvals/approval-table.js';
import { ApprovalsController } from '../approvals/approvals.controller.js';
import { ApprovalsService } from '../approvals/approvals.service.js';
import { WaitingRoom } from '../approvals/waiting-room.js';
import { GrantTable } from '../grants/grant-table.js';
import { GrantsController } from '../grants/grants.controller.js';
import { GrantsService } from '../grants/grants.service.js';
import { RecentGrants } from '../grants/recent-grants.js';
import { RunnersModule } from '../runners.module.js';
import { GrantedToolboxes } from './granted-toolboxes.js';
import { UnheardOutcomes } from './unheard-outcomes.js';

/** Runners in chat: what an agent may call, who must agree, and the calls themselves. */
@Module({
  imports: [AuditModule, GatewayModule, LimitsModule, RunnersModule, VisitorsModule],
  controllers: [ApprovalsController, GrantsController],
  providers: [
    { provide: Toolboxes, useClass: GrantedToolboxes },
    ApprovalsService,
    ApprovalTable,
    GrantsService,
    GrantTable,
    RecentGrants,
    UnheardOutcomes,
    WaitingRoom,
  ],
  exports: [ApprovalTable, Toolboxes],
})
export class RunnerChatModule {}
