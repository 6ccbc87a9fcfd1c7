import { once } from 'node:events';
import { createServer, IncomingMessage, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { webSocketOnly } from '../protocol/websocket-only.js';
import { demoAgent } from './agent/demo-agent.js';
import { Ccp } from './ccp/ccp.js';
import { EdgeSessions } from './ccp/edge-sessions.js';
import { ccpEndpoints } from './ccp/endpoints.js';
import type { HistoryRow } from './core/conversations.js';
import { Engine } from './core/engine.js';
import { serveEndpoints } from './core/http.js';
import type { InjectionScope, Outcome, Route } from './core/injections.js';
import type { Records } from './core/records.js';
import type { Controls, Run, Script } from './core/script.js';
import { changeSettings, defaultSettings, type SettingChanges, type Settings } from './core/settings.js';
import { gatewayEndpoints } from './gateway/endpoints.js';
import { Gateway } from './gateway/gateway.js';
import { identityEndpoints } from './identity/endpoints.js';
import { Identity } from './identity/identity.js';
import { modelEndpoints } from './model/endpoints.js';

const KEEP_ALIVE_MS = 75_000;

export interface SimulatorOptions extends SettingChanges {
  /** `127.0.0.1` unless given. */
  host?: string;
  /** A free one unless given. */
  port?: number;
  /** The demo agent unless given. */
  script?: Script;
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const { host = '127.0.0.1', port = 0, script = demoAgent, ...changes } = options;
  const settings = changeSettings(defaultSettings(changes.token), changes);
  const server = createServer({ IncomingMessage: webSocketOnly(IncomingMessage), keepAliveTimeout: KEEP_ALIVE_MS });
  await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  return new Simulator(server, { settings, script });
}

export class Simulator implements Controls {
  /** The value for `DEWEE_GATEWAY_URL`. The socket is at `/ws` under it. */
  readonly url: string;
  readonly port: number;
  readonly identity: Identity;
  readonly ccp: Ccp;
  private readonly engine: Engine;
  private readonly gateway: Gateway;

  constructor(
    private readonly server: Server,
    private readonly initial: { settings: Settings; script: Script },
  ) {
    const { address, port } = server.address() as AddressInfo;
    const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
    this.port = port;
    this.url = `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
    const engine = new Engine(initial.settings, initial.script, this);
    const edgeSessions = new EdgeSessions(engine);
    this.engine = engine;
    this.gateway = new Gateway(server, engine);
    this.identity = new Identity(engine);
    this.ccp = new Ccp(this.url, engine, edgeSessions);
    const endpoints = [
      ...ccpEndpoints(engine, edgeSessions),
      ...identityEndpoints(engine),
      ...modelEndpoints(engine),
      ...gatewayEndpoints(engine),
    ];
    server.on('request', serveEndpoints(engine, endpoints));
  }

  /** The value for `FOYER_MODEL_URL`. The key is `token`, and the model's name is one of `DIALECTS`. */
  get modelUrl(): string {
    return `${this.url}/v1`;
  }

  get token(): string {
    return this.settings.token;
  }

  get settings(): Readonly<Settings> {
    return this.engine.settings;
  }

  /** What the simulator has received, oldest first. */
  get records(): Records {
    return this.engine.records;
  }

  get openSockets(): number {
    return this.gateway.connections.size;
  }

  /** Those that have not ended. */
  get runs(): Run[] {
    return this.engine.allRuns();
  }

  /** Applies to later requests. An open socket keeps its role and tenant. */
  configure(changes: SettingChanges): void {
    this.engine.settings = changeSettings(this.settings, changes);
  }

  /** Sets the script for one conversation, or the one for all others. */
  script(...args: [script: Script] | [conversationId: string, script: Script]): void {
    if (args.length === 1) this.engine.defaultScript = args[0];
    else this.engine.scripts.set(...args);
  }

  /** Hands over the conversation's next run, already started, for the caller to drive and end. */
  nextRun(conversationId: string): Promise<Run> {
    const { scripts } = this.engine;
    const previous = scripts.get(conversationId);
    return new Promise((resolve) => {
      scripts.set(conversationId, (run) => {
        if (previous === undefined) scripts.delete(conversationId);
        else scripts.set(conversationId, previous);
        resolve(run);
        return run.hang();
      });
    });
  }

  /** Replaces what a route does, until the returned function is called or `times` is used up. */
  inject(route: Route, outcome: Outcome, scope?: InjectionScope): () => void {
    return this.engine.injections.add(route, outcome, scope);
  }

  /** Replaces a conversation's rows. A new conversation goes to the first user who names it. */
  seedHistory(conversationId: string, rows: HistoryRow[]): void {
    this.engine.conversations.seed(conversationId, rows);
  }

  history(conversation: string): HistoryRow[] {
    return this.engine.conversations.named(conversation).flatMap(({ rows }) => rows);
  }

  announce(conversation: string, text: string): void {
    const { conversations } = this.engine;
    for (const found of conversations.named(conversation)) {
      conversations.append(found, [{ role: 'assistant', content: text, created_at: new Date().toISOString() }]);
      this.gateway.announce(found, text);
    }
  }

  compact(conversation: string, keep = 4): void {
    const { conversations } = this.engine;
    for (const found of conversations.named(conversation)) {
      conversations.save(found, found.rows.slice(Math.max(found.rows.length - keep, 0)));
    }
  }

  /** Sends any top-level event to every socket. */
  broadcast(event: string, payload?: unknown): void {
    this.gateway.broadcast(event, payload);
  }

  shutdown(graceMs = 5000): void {
    const connections = [...this.gateway.connections];
    const runs = this.engine.allRuns();
    this.broadcast('shutdown');
    setTimeout(() => {
      for (const run of runs) run.kill();
      for (const connection of connections) connection.cut();
    }, graceMs).unref();
  }

  /** Breaks every WebSocket. Runs go on. */
  cutSockets(): void {
    for (const connection of this.gateway.connections) connection.cut();
  }

  /** Back to how it started, on the same port. */
  reset(): void {
    this.cutSockets();
    this.engine.clear();
    this.engine.settings = this.initial.settings;
    this.engine.defaultScript = this.initial.script;
  }

  /** Records and histories stay readable. */
  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    this.cutSockets();
    for (const run of this.engine.allRuns()) run.kill();
    await closed;
  }
}
