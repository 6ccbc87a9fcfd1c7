import { Injectable } from '@nestjs/common';
import { AuditLog } from '../../audit/audit-log.js';
import { Limiter } from '../../limits/limiter.js';
import type { Trace } from '../../platform/http/request.js';
import { FoyerError } from '../../protocol/errors.js';
import { Doorkeeper } from '../../visitors/doorkeeper.js';
import type { VisitorRequest } from '../../visitors/visitor.guard.js';
import { targetOf } from '../catalogue.js';
import { stillBinds } from '../grants/binding.js';
import { approvalEvent } from './approval-records.js';
import { type Approval, ApprovalTable } from './approval-table.js';
import type { DecisionDto, WaitingApprovalDto } from './approvals.dto.js';
import { WaitingRoom } from './waiting-room.js';

@Injectable()
export class ApprovalsService {
  constructor(
    private readonly table: ApprovalTable,
    private readonly room: WaitingRoom,
    private readonly doorkeeper: Doorkeeper,
    private readonly limiter: Limiter,
    private readonly audit: AuditLog,
  ) {}

  async waitingForOperators(): Promise<WaitingApprovalDto[]> {
    const approvals = await this.table.waitingForOperators();
    return approvals.map((approval) => {
      const { id, agent, conversationId, visitorId, createdAt, expiresAt, proposal } = approval;
      const { description, effect, args, login } = proposal;
      const times = { createdAt: createdAt.toISOString(), expiresAt: expiresAt.toISOString() };
      const bound = Object.keys(login?.bind ?? {});
      return {
        id,
        agent,
        conversationId,
        visitorId,
        ...targetOf(approval),
        description,
        effect,
        args,
        bound,
        ...times,
      };
    });
  }

  async decideAsOperator(id: string, approve: boolean, trace: Trace): Promise<DecisionDto> {
    const approval = await this.table.find(id);
    if (approval?.decider !== 'operator') throw noSuchApproval();
    return this.decide(approval, approve, trace);
  }

  async decideAsVisitor(id: string, approve: boolean, request: VisitorRequest): Promise<DecisionDto> {
    const { caller, trace } = request;
    await this.limiter.count('reads', caller.visitorId);
    const approval = await this.table.find(id);
    if (approval?.decider !== 'visitor' || approval.visitorId !== caller.visitorId) throw noSuchApproval();
    const { login } = approval.proposal;
    if (approve && login && !stillBinds(login, await this.doorkeeper.loginOf(request)))
      throw new FoyerError('IDENTITY_REQUIRED');
    return this.decide(approval, approve, trace);
  }

  private async decide(approval: Approval, approve: boolean, trace: Trace): Promise<DecisionDto> {
    const decision = { state: approve ? 'approved' : 'denied', decidedBy: trace.actor ?? 'visitor' } as const;
    if (!(await this.table.decide(approval.id, decision))) throw new FoyerError('approval_closed');
    this.audit.recordRequest(trace, approvalEvent(approval, decision.state));
    this.room.notify(approval.id, decision);
    return { state: decision.state };
  }
}

const noSuchApproval = (): FoyerError => new FoyerError('not_found', { message: 'There is no such approval.' });
