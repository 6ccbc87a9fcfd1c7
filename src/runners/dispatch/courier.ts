import { Injectable } from '@nestjs/common';
import { Settings } from '../../platform/config/settings.js';
import { newId } from '../../platform/ids.js';
import { Keyring } from '../../platform/keys/keyring.js';
import { within } from '../../platform/within.js';
import { signedDispatch } from '../../protocol/runner/signature.js';
import { openSecret } from '../enrolment/credentials.js';
import { type Report, Switchboard } from '../switchboard.js';
import { DispatchTable } from './dispatch-table.js';
import { type DispatchRequest, type Ending, UNKNOWN } from './dispatch.js';
import type { Route, RouteSearch } from './routes.js';

/** A report can be lost with Redis or with its sender, so the receipt is read as well. */
const CHECK_MS = 1000;

interface Delivered {
  /** `null`: no route sent anything. */
  ending: Ending | null;
  stored?: boolean;
}

type News = Pick<Report, 'ending'> & Pick<Delivered, 'stored'>;

/** Takes a claimed dispatch to a runner, through whichever replica holds its socket. */
@Injectable()
export class Courier {
  private readonly waiting = new Map<string, (report: Report) => void>();

  constructor(
    private readonly switchboard: Switchboard,
    private readonly table: DispatchTable,
    private readonly keyring: Keyring,
    private readonly settings: Settings,
  ) {
    switchboard.on('report', (report) => this.waiting.get(report.ticket)?.(report));
  }

  /** It moves on to another route only when the last one certainly sent nothing. */
  async deliver(request: DispatchRequest, first: Route, others: RouteSearch): Promise<Delivered> {
    const deadline = Date.now() + this.settings.runners.timeoutMs;
    let route: Route | undefined = first;
    while (route) {
      const { ending, stored } = await this.offer(request, route, deadline);
      if (ending !== 'declined') return { ending, stored };
      route = await this.reroute(request.id, others).catch(() => undefined);
    }
    return { ending: null };
  }

  private async reroute(id: string, others: RouteSearch): Promise<Route | undefined> {
    await this.table.assign(id, undefined);
    const { value: route } = await others.next();
    return route && (await this.table.assign(id, route)) ? route : undefined;
  }

  private async offer(request: DispatchRequest, route: Route, deadline: number): Promise<News> {
    const { id, project, environment, capability, args } = request;
    const secret = openSecret(this.keyring, route.runnerId, route.sealedSecret);
    const message = signedDispatch({ id, project, capability, environment, args, issuedAt: Date.now() }, secret);
    const ticket = newId();
    const report = new Promise<Report>((resolve) => this.waiting.set(ticket, resolve));
    try {
      const delivery = { ticket, replyTo: this.switchboard.replica, sessionId: route.sessionId, message, deadline };
      const mayHaveArrived = await this.switchboard.send(route.replica, 'delivery', delivery).catch(() => true);
      return mayHaveArrived ? await this.awaitEnding(id, report, deadline) : { ending: 'declined' };
    } finally {
      this.waiting.delete(ticket);
    }
  }

  private async awaitEnding(id: string, report: Promise<Report>, deadline: number): Promise<News> {
    while (Date.now() < deadline) {
      const reported = await within(Math.min(CHECK_MS, deadline - Date.now()), report);
      if (reported) return reported;
      const stored = await within(CHECK_MS, this.table.read(id)).catch(() => undefined);
      if (stored?.ending) return { ending: stored.ending, stored: true };
      if (stored?.live === false) return { ending: UNKNOWN.abandoned };
    }
    return { ending: UNKNOWN.timedOut };
  }
}
