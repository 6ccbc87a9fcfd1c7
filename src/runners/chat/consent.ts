import type { Conversation } from '../../gateway/gateway.js';
import { newId } from '../../platform/ids.js';
import type { JsonObject } from '../../protocol/json.js';
import type { ApprovalState } from '../../protocol/wire.js';
import type { CallSite } from '../../turns/rounds/toolbox.js';
import type { Approval, Proposal } from '../approvals/approval-table.js';
import type { WaitingRoom } from '../approvals/waiting-room.js';
import { targetOf } from '../catalogue.js';
import type { ActiveGrant } from '../grants/grant.js';
import { CallRefusal } from './call-refusal.js';

const MASK = '•••';

export interface Approved {
  approvalId: string;
  approvedBy?: string;
}

/** One turn's requests for approval. They share one allowance of time, which begins with the first. */
export class Consent {
  private expiresAt?: Date;

  constructor(
    private readonly room: WaitingRoom,
    private readonly conversation: Conversation,
    private readonly canApprove: boolean,
    private readonly timeoutMs: number,
  ) {}

  /** Throws a `CallRefusal` unless the grant's approver says yes. */
  async ask(grant: ActiveGrant, args: JsonObject, login: Proposal['login'], site: CallSite): Promise<Approved> {
    const decider = grant.approval === 'visitor' ? 'visitor' : 'operator';
    if (decider === 'visitor' && !this.canApprove)
      throw new CallRefusal(
        'not_approved',
        "This needs the visitor's approval, and their chat window cannot ask for it.",
      );
    if (!this.expiresAt) site.allowMore(this.timeoutMs);
    const expiresAt = (this.expiresAt ??= new Date(Date.now() + this.timeoutMs));
    if (expiresAt.getTime() <= Date.now()) throw refusalFor('expired', decider);

    const { caller, agent, id: conversationId } = this.conversation;
    const { description, effect } = grant.announced;
    const approval: Approval = {
      id: newId(),
      turnId: site.turnId,
      agent,
      conversationId,
      visitorId: caller.visitorId,
      subjectDigest: caller.identity?.subjectDigest,
      ...targetOf(grant),
      decider,
      expiresAt,
      proposal: { description, effect, args, login },
    };
    await this.room.open(approval);
    this.show(approval, 'pending', grant, site);
    const { state, decidedBy } = await this.room.wait(approval, site.signal);
    this.show(approval, state, grant, site);
    if (state !== 'approved') throw refusalFor(state, decider);
    return { approvalId: approval.id, approvedBy: decidedBy };
  }

  private show(approval: Approval, state: ApprovalState, { name, bind }: ActiveGrant, site: CallSite): void {
    if (!this.canApprove) return;
    const { id, decider, expiresAt, proposal } = approval;
    const bound = Object.keys(bind);
    site.show({
      type: 'approval',
      id,
      callId: site.callId,
      name,
      description: proposal.description,
      args: { ...proposal.args, ...Object.fromEntries(bound.map((argument) => [argument, MASK])) },
      bound,
      decider,
      state,
      expiresAt: expiresAt.getTime(),
    });
  }
}

function refusalFor(state: ApprovalState, decider: Approval['decider']): CallRefusal {
  const who = decider === 'visitor' ? 'The visitor' : 'An operator';
  const what = state === 'denied' ? 'declined this' : 'had to approve this, and did not in time';
  return new CallRefusal('not_approved', `${who} ${what}. Do not call it again unless the visitor asks.`);
}
