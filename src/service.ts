import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestHandler } from 'express';
import { type App, createApp, serveApiDocs } from './app.js';
import type { Settings } from './platform/config/settings.js';
import { tuneGarbageCollector } from './platform/garbage-collector.js';
import { requireAccessRules } from './platform/http/access.js';
import { onlyThrough } from './platform/http/admin-port.js';
import type { HttpAdapter } from './platform/http/http-adapter.js';
import { StartupError } from './platform/startup-error.js';
import { Readiness } from './platform/telemetry/health.controller.js';
import { createLogger, describeError, type Logger } from './platform/telemetry/logger.js';
import { within } from './platform/within.js';
import { Departure } from './runners/sockets/departure.js';
import { Takeovers } from './turns/takeovers.js';

const LISTEN_BACKLOG = 4096;
const IDLE_CHECK_MS = 50;
/** For the last bytes of the last answers, and then of the log, to leave. */
const LAST_WRITES_MS = 500;

/** A running Foyer. */
export class Service {
  private constructor(
    private readonly app: App,
    private readonly servers: Server[],
    private readonly settings: Settings,
    private readonly logger: Logger,
  ) {}

  /** Resolves once it listens, which it does only when it is ready. The demo passes a `site` to serve beside it. */
  static async start(settings: Settings, site?: RequestHandler): Promise<Service> {
    const logger = createLogger(settings.log);
    for (const warning of settings.warnings) logger.warn({}, warning);
    const app = await createApp(settings, logger);
    requireAccessRules(app);
    const { host, port, admin } = settings.http;
    const listeners = [{ server: app.getHttpServer(), host, port, names: 'HOST and PORT' }];
    if (admin) {
      const server = (app.getHttpAdapter() as HttpAdapter).createServer();
      app.use(onlyThrough(server));
      // It opens first, so that a replica which answers its probes is whole.
      listeners.unshift({ server, ...admin, names: 'FOYER_ADMIN_HOST and FOYER_ADMIN_PORT' });
    }
    serveApiDocs(app);
    if (site) app.use(site);
    await app.init();

    const servers = listeners.map(({ server }) => server);
    for (const { server, names, ...address } of listeners) {
      await once(server.listen({ ...address, backlog: LISTEN_BACKLOG }), 'listening').catch(async (error: unknown) => {
        for (const opened of servers) opened.close();
        await app.close();
        throw new StartupError(`Cannot listen on ${names}: ${describeError(error)}`);
      });
    }
    tuneGarbageCollector();
    const service = new Service(app, servers, settings, logger);
    logger.info(
      { url: service.origin + settings.http.basePath, admin, redis: settings.redis !== undefined },
      'listening',
    );
    return service;
  }

  get origin(): string {
    const { address, port } = this.app.getHttpServer().address() as AddressInfo;
    return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
  }

  /** Resolves when a signal has shut the service down. Ctrl-C does not wait for a load balancer. */
  async runUntilSignalled(): Promise<void> {
    const signal = await new Promise<NodeJS.Signals>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
    this.logger.info({ signal }, 'shutting down');
    await this.stop(signal === 'SIGTERM' ? this.settings.shutdown.noticeMs : 0);
    this.logger.info({}, 'stopped');
    // A log collector that has stalled must not keep the process alive.
    setTimeout(() => process.exit(), LAST_WRITES_MS).unref();
  }

  private async stop(noticeMs: number): Promise<void> {
    const { servers } = this;
    this.app.get(Readiness).leaving = true;
    // Proxies then drop their connections themselves, rather than reuse one just as we close it.
    for (const server of servers)
      server.prependListener('request', (_request, response) => response.setHeader('connection', 'close'));
    await sleep(noticeMs);

    const deadline = Date.now() + this.settings.shutdown.drainMs;
    const closed = Promise.all(servers.map((server) => once(server.close(), 'close')));
    const idleCheck = setInterval(() => servers.forEach((server) => server.closeIdleConnections()), IDLE_CHECK_MS);
    const turns = this.app.get(Takeovers).leave(deadline);
    await Promise.all([turns, this.app.get(Departure).leave(deadline, turns)]);
    await within(Math.max(LAST_WRITES_MS, deadline - Date.now()), closed);
    clearInterval(idleCheck);
    for (const server of servers) server.closeAllConnections();
    await this.app.close();
  }
}
