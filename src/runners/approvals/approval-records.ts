import type { AuditEvent } from '../../audit/audit-event.js';
import type { ApprovalState } from '../../protocol/wire.js';
import { targetOf } from '../catalogue.js';
import type { Approval } from './approval-table.js';

/** Ids derive from the approval's, so it is requested once and closed once. */
export function approvalEvent(approval: Approval, state: ApprovalState): AuditEvent {
  const { id, agent, conversationId, turnId, visitorId, subjectDigest, decider } = approval;
  const step = state === 'pending' ? 'requested' : 'closed';
  return {
    id: `${id}.${step}`,
    type: `approval.${step}`,
    agent,
    conversationId,
    turnId,
    visitorId,
    subjectDigest,
    details: { approvalId: id, ...targetOf(approval), decider, state },
  };
}
