import type { DecisionDto, WaitingApprovalDto, WaitingApprovalsDto } from '../../runners/approvals/approvals.dto.js';
import { AdminClient } from '../admin/admin-client.js';
import type { AdminFlags } from '../admin/admin-command.js';
import { print } from '../admin/print.js';
import { exactly } from '../terminal-text.js';
import { pathOf } from './target.js';

export async function list(flags: AdminFlags): Promise<void> {
  const answer = await new AdminClient(flags).json<WaitingApprovalsDto>('/approvals');
  print(flags, answer, () => answer.approvals.map(describe).join('\n\n') || 'Nothing waits for an operator.');
}

export async function decide(id: string, approve: boolean, flags: AdminFlags): Promise<void> {
  const path = `/approvals/${encodeURIComponent(id.trim())}`;
  const decision = await new AdminClient(flags).json<DecisionDto>(path, { body: { approve } });
  print(flags, decision, () => `The call is ${decision.state}.`);
}

/** Names are quoted like the values, since the visitor may have chosen those too. */
function describe(approval: WaitingApprovalDto): string {
  const { id, agent, args, bound, expiresAt } = approval;
  const lines = Object.entries(args).map(
    ([name, value]) => `  ${bound.includes(name) ? 'verified' : 'chosen  '}  ${exactly(name)}: ${exactly(value)}`,
  );
  return [`${id}  ${agent} calls ${pathOf(approval)}, and waits until ${expiresAt}`, ...lines].join('\n');
}
