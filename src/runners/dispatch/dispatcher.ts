import { Injectable } from '@nestjs/common';
import { Keyring } from '../../platform/keys/keyring.js';
import { canonicalJson } from '../../protocol/canonical-json.js';
import { FoyerError } from '../../protocol/errors.js';
import { Journal, type Outcome } from '../../protocol/journal.js';
import { faultInRunnerArguments, plainArguments } from './arguments.js';
import { Courier } from './courier.js';
import { DispatchReceipts } from './dispatch-receipts.js';
import { type Claim, DispatchTable } from './dispatch-table.js';
import { type DispatchOutcome, type DispatchRequest, type Ending, UNKNOWN } from './dispatch.js';
import { Endings } from './endings.js';
import { type RouteSearch, Routes } from './routes.js';

interface Plan extends Claim {
  otherRoutes: RouteSearch;
}

/** Runs calls on runners, at most once for each id, from any replica. */
@Injectable()
export class Dispatcher {
  constructor(
    private readonly routes: Routes,
    private readonly courier: Courier,
    private readonly table: DispatchTable,
    private readonly endings: Endings,
    private readonly keyring: Keyring,
  ) {}

  /**
   * A repeated id joins the first run, or gets its receipt. It throws a `FoyerError` only when it has sent nothing.
   * A change is refused while the same visitor has an equal one that is running or unknown.
   */
  async run(given: DispatchRequest): Promise<DispatchOutcome> {
    const request = { ...given, args: plainArguments(given.args) };
    const { id, project, environment, capability, args } = request;
    const content = this.keyring.digest(canonicalJson({ project, environment, capability, args }));

    let plan: Plan;
    const receipts = new DispatchReceipts(this.table, this.endings, async () => (plan = await this.plan(request)));
    // A receipt stops being live when it is overdue, and that ends a repeat's wait.
    const journal = new Journal<Ending | null>(receipts, { failure: () => UNKNOWN.abandoned, joinMs: Infinity });
    const outcome = await journal.run(id, content, async () => {
      const delivered = await this.courier.deliver(request, plan.route, plan.otherRoutes);
      receipts.settled = delivered.stored === true;
      return delivered.ending;
    });

    const ending = endingIn(outcome, receipts.taken);
    if (ending.status !== 'unknown' || outcome.status === 'receipt_storage_failed') return { id, ...ending };
    // The result may have reached another replica while this one gave up.
    const stored = await this.read(id).catch(() => undefined);
    return { id, ...(typeof stored === 'object' ? stored : ending) };
  }

  async read(id: string): Promise<Ending | 'running' | undefined> {
    let stored = await this.table.read(id);
    if (stored?.live === false) stored = await this.endings.ifAbandoned(id).then(() => this.table.read(id));
    return stored && (stored.ending ?? 'running');
  }

  private async plan(request: DispatchRequest): Promise<Plan> {
    const found = await this.routes.to(request);
    if (!found || (request.digest && request.digest !== found.digest)) {
      const message = 'No runner has announced this capability for this project and environment.';
      throw new FoyerError('not_found', { message });
    }
    const { effect, params, routes } = found;
    const fault = faultInRunnerArguments(params, request.args);
    if (fault) throw new FoyerError('invalid_args', { message: fault });

    const { value: route } = await routes.next().catch((cause: unknown) => Promise.reject(storesDown(cause)));
    if (!route) throw new FoyerError('runner_offline');
    return { request, effect, route, otherRoutes: routes };
  }
}

/** For a failure that came before anything was sent to a runner. A refusal of Foyer's own stays what it is. */
function storesDown(cause: unknown): FoyerError {
  if (cause instanceof FoyerError) return cause;
  const message = 'Postgres or Redis does not answer. Nothing was sent to a runner.';
  return new FoyerError('unavailable', { message, cause });
}

function endingIn(outcome: Outcome<Ending | null>, taken: boolean): Ending {
  switch (outcome.status) {
    case 'request_conflict':
      throw new FoyerError('request_conflict');
    case 'result_pending':
    case 'result_interrupted':
      return UNKNOWN.abandoned;
    case 'receipt_storage_failed':
      if (outcome.response) return outcome.response;
      if (taken) return UNKNOWN.unreadable;
      throw storesDown(outcome.cause);
    default:
      // Anything else is a claim that was given back, by this request or by the one that it joined.
      if (outcome.status === 'settled' && outcome.response) return outcome.response;
      throw new FoyerError('runner_offline');
  }
}
