import { once } from 'node:events';
import type { AuditLog } from '../../audit/audit-log.js';
import type { Conversation } from '../../gateway/gateway.js';
import type { Login } from '../../identity/login.js';
import type { RunnerOffer, RunnerResult } from '../../page-actions/runner-block.js';
import type { Logger } from '../../platform/telemetry/logger.js';
import type { ActionCall } from '../../protocol/action-blocks.js';
import { FoyerError } from '../../protocol/errors.js';
import type { JsonObject } from '../../protocol/json.js';
import type { CallSite, Toolbox } from '../../turns/rounds/toolbox.js';
import { digestOf, targetOf } from '../catalogue.js';
import { faultInRunnerArguments, plainArguments } from '../dispatch/arguments.js';
import type { Asker } from '../dispatch/dispatch.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { stillBinds, withBound } from '../grants/binding.js';
import type { ActiveGrant } from '../grants/grant.js';
import type { GrantTable } from '../grants/grant-table.js';
import { offerOf } from '../grants/offer.js';
import { CallRefusal } from './call-refusal.js';
import type { Approved, Consent } from './consent.js';
import { type Telling, toTelling, type UnheardOutcomes } from './unheard-outcomes.js';

/** A grant that is for this visitor, with the values that their login gives its bound arguments. */
export interface Permit {
  grant: ActiveGrant;
  values: JsonObject;
}

export interface ToolboxServices {
  grants: GrantTable;
  dispatcher: Dispatcher;
  outcomes: UnheardOutcomes;
  audit: AuditLog;
  logger: Logger;
}

export interface ToolboxSetup {
  conversation: Conversation;
  permits: Permit[];
  missed: Telling[];
  consent: Consent;
  checkLoginAgain: () => Promise<Login | undefined>;
}

/** One turn's calls. Each is treated as written by the visitor, who can make the agent say anything. */
export class VisitorToolbox implements Toolbox {
  readonly offer?: RunnerOffer;
  readonly missed?: RunnerResult[];
  private readonly unheard: Telling[];
  private changes = 0;

  constructor(
    private readonly services: ToolboxServices,
    private readonly setup: ToolboxSetup,
  ) {
    this.offer = offerOf(setup.permits.map(({ grant }) => grant));
    this.missed = setup.missed.length > 0 ? setup.missed.map(({ result }) => result) : undefined;
    this.unheard = [...setup.missed];
  }

  get acted(): boolean {
    return this.changes > 0;
  }

  async run(call: ActionCall, site: CallSite): Promise<RunnerResult> {
    const { id, name } = call;
    const permit = this.setup.permits.find(({ grant }) => grant.name === name);
    const stopped = once(site.signal, 'abort').then((): RunnerResult => ({ id, name, status: 'unknown' }));
    // A dispatch cannot be called back. It settles without the turn, and the next one is told.
    const attempt = this.attempt(call, permit, site).catch((error: unknown): RunnerResult => {
      const { reason, message } = this.refusalFor(error, site);
      const details = { reason, ...(permit && targetOf(permit.grant)) };
      this.services.audit.record({ type: 'call.refused', ...this.askerAt(site), details });
      return { id, name, status: reason === 'not_approved' ? 'denied' : 'error', error: message };
    });
    return Promise.race([attempt, stopped]);
  }

  confirmHeard(): Promise<void> {
    return this.services.outcomes.markHeard(this.unheard.splice(0));
  }

  private async attempt(call: ActionCall, permit: Permit | undefined, site: CallSite): Promise<RunnerResult> {
    if (call.fault) throw new CallRefusal('invalid', call.fault);
    if (!permit) throw notGranted();
    const { grant, values } = permit;
    const args = plainArguments(withBound(call.args, values, grant.announced.params)) as JsonObject;
    const fault = faultInRunnerArguments(grant.announced.params, args);
    if (fault) throw new CallRefusal('invalid', fault);

    const approved = grant.approval === 'none' ? undefined : await this.approval(permit, args, site);
    if (!(await this.services.grants.has(grant.id))) throw notGranted();
    if (!(await site.mayGoOn())) throw new CallRefusal('stopped', 'The turn was stopped.');
    return this.dispatch(grant, args, { ...this.askerAt(site), ...approved }, `${site.turnId}.${site.callId}`);
  }

  private async approval({ grant, values }: Permit, args: JsonObject, site: CallSite): Promise<Approved> {
    const login = grant.audience === 'signed-in' ? { bind: grant.bind, values } : undefined;
    const approved = await this.setup.consent.ask(grant, args, login, site);
    // A visitor's approval has had its own login check.
    if (login && grant.approval === 'operator' && !stillBinds(login, await this.setup.checkLoginAgain()))
      throw new CallRefusal('signed_out', 'The visitor is no longer signed in as they were.');
    return approved;
  }

  private async dispatch(grant: ActiveGrant, args: JsonObject, asker: Asker, id: string): Promise<RunnerResult> {
    const changes = grant.effect === 'read' ? 0 : 1;
    this.changes += changes;
    try {
      const request = { id, ...targetOf(grant), digest: digestOf(grant.announced), args, asker };
      const telling = toTelling(await this.services.dispatcher.run(request), grant.name);
      this.unheard.push(telling);
      return telling.result;
    } catch (error) {
      this.changes -= changes;
      throw error;
    }
  }

  private refusalFor(error: unknown, { turnId }: CallSite): CallRefusal {
    if (error instanceof CallRefusal) return error;
    const { code, message, cause } = FoyerError.from(error);
    if (code === 'not_found') return notGranted();
    if (code === 'invalid_args') return new CallRefusal('invalid', message);
    if (code === 'request_conflict')
      return new CallRefusal(
        'repeat',
        'The same call was made before, and its outcome is not known yet. Do not repeat it.',
      );
    this.services.logger.warn({ turnId, code, err: cause }, 'a call could not be dispatched');
    return new CallRefusal('unavailable', 'This action is unavailable for the moment.');
  }

  private askerAt({ turnId }: CallSite): Asker {
    const { caller, agent, id: conversationId } = this.setup.conversation;
    return {
      visitorId: caller.visitorId,
      subjectDigest: caller.identity?.subjectDigest,
      agent,
      conversationId,
      turnId,
    };
  }
}

const notGranted = (): CallRefusal => new CallRefusal('not_granted', 'There is no such action for this visitor.');
