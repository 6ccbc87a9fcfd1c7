import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { Environment, loadVariables, type Variables } from '../platform/config/environment.js';
import { readSettings } from '../platform/config/read-settings.js';
import { UPSTREAM_SETTINGS } from '../platform/config/read-upstream.js';
import type { HttpSettings } from '../platform/config/settings.js';
import { StartupError } from '../platform/startup-error.js';
import { type Simulator, startSimulator } from '../simulator/index.js';
import { DemoFolder } from './demo-folder.js';
import type { DemoService } from './demo-runner.js';
import { demoShop, LOGIN_CHECK_PATH } from './demo-shop.js';
import { foyerCommand } from './invocation.js';
import { hasUpstream } from './upstream.js';

export interface DemoFlags {
  port?: string;
}

/** Whatever would lead the demo to a deployment's data, or to its operators. */
const WITHHELD = [
  'DATABASE_URL',
  'REDIS_URL',
  'FOYER_REDIS_PREFIX',
  'FOYER_REDIS_SENTINELS',
  'FOYER_PREVIOUS_SECRETS',
  'FOYER_MIGRATE',
  'FOYER_WEBHOOK_URL',
  'FOYER_WEBHOOK_SECRET',
];
/** The checks of a deployment's own site, which the demo's shop could not pass. */
const SITE_SETTING = /^(FOYER_AUTH|(FOYER|DEWEE)_IDENTITY|(FOYER_)?TURNSTILE|DEWEE_(ALLOW_)?CLIENT)_/;
const LIMITS = ['MESSAGES', 'SESSIONS', 'READS', 'SIGNED_IN_SESSIONS', 'LOGIN_CHECKS', 'LINKS'];

const IMPOSED = {
  HOST: '127.0.0.1',
  FOYER_ADMIN_HOST: '',
  FOYER_ADMIN_PORT: '',
  ...Object.fromEntries(LIMITS.map((name) => [`FOYER_LIMIT_${name}`, '100000/60'])),
  FOYER_MAX_TURNS_PER_VISITOR: '1000',
  FOYER_SHUTDOWN_NOTICE_MS: '0',
  FOYER_SHUTDOWN_DRAIN_MS: '500',
};

export async function demo({ port }: DemoFlags = {}): Promise<void> {
  const configured = loadVariables();
  const folder = new DemoFolder(configured);
  const adminToken = folder.secret('admin-token');
  const otherTokens = new Environment(configured).text('FOYER_ADMIN_TOKENS') ?? '';
  const simulator = hasUpstream(configured) ? undefined : await startSimulator({ rateLimitRpm: 0, record: false });
  const withheld = simulator ? [...WITHHELD, ...UPSTREAM_SETTINGS] : WITHHELD;
  const kept = Object.entries(configured).filter(([name]) => !withheld.includes(name) && !SITE_SETTING.test(name));
  const variables = {
    FOYER_LOG_LEVEL: 'warn',
    ...Object.fromEntries(kept),
    ...(simulator && pointAt(simulator)),
    ...IMPOSED,
    PORT: port ?? configured.PORT,
    FOYER_DATA_DIR: folder.path,
    DEWEE_WEBCHAT_SECRET: folder.secret('secret'),
    FOYER_ADMIN_TOKENS: `demo=${adminToken},${otherTokens}`,
  };
  const { http, upstream } = readSettings(variables);
  const PORT = String(await findPort(http));
  // A login that asks for no password must never vouch for anyone to a real gateway.
  const signsIn = simulator !== undefined || upstream.transport === 'model';
  const login = signsIn && { FOYER_AUTH_URL: `http://${http.host}:${PORT}${LOGIN_CHECK_PATH}` };
  const settings = readSettings({ ...variables, PORT, ...login, ...(simulator && partnerOf(simulator)) });

  const { Service } = await import('../service.js');
  const { startDemoRunner } = await import('./demo-runner.js');
  const service = await Service.start(settings, demoShop(http.basePath, signsIn, adminToken));
  const stopped = service.runUntilSignalled();
  const running = { origin: service.origin, basePath: http.basePath, adminToken, folder: folder.path, signsIn };
  folder.noteOrigin(running.origin);
  const runner = await startDemoRunner(running);
  console.log(instructions(running, simulator !== undefined));
  await stopped;
  await runner.stop();
  await simulator?.close();
}

function partnerOf({ identity }: Simulator): Variables {
  return {
    DEWEE_IDENTITY_APP_ID: identity.appId,
    DEWEE_IDENTITY_ISSUER: identity.issuer,
    DEWEE_IDENTITY_ASSERTION_SECRET: identity.assertionSecret,
  };
}

function pointAt({ url, token, settings }: Simulator): Variables {
  return {
    DEWEE_GATEWAY_URL: url,
    DEWEE_GATEWAY_TOKEN: token,
    DEWEE_AGENTS: settings.agents.map(({ key }) => key).join(),
  };
}

/** The login check's address needs the port, which the service would try only after seconds spent on its database. */
async function findPort({ host, port }: HttpSettings): Promise<number> {
  const probe = createServer().listen({ host, port });
  try {
    await once(probe, 'listening');
    const found = (probe.address() as AddressInfo).port;
    await once(probe.close(), 'close');
    return found;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') return port;
    throw new StartupError(
      `Port ${port} is taken. Stop what is using it, or choose another:\n\n  ${foyerCommand()} demo --port ${port + 1}`,
    );
  }
}

function instructions({ origin, basePath, adminToken, folder }: DemoService, simulated: boolean): string {
  const base = origin + basePath;
  const foyer = foyerCommand();
  const agent = simulated
    ? `Its agent is scripted, not a language model. To connect your own: ${foyer} init`
    : 'It talks to your configured upstream, with the rate limits lifted.';
  return String.raw`Foyer's demo is running, for this machine only. Open the shop at ${origin}/
${agent}

Chat from another terminal:

  ${foyer} chat ${base}

Or with curl:

  TOKEN=$(curl -sS -X POST ${base}/session | sed 's/.*"token":"\([^"]*\)".*/\1/')
  curl -sSN ${base}/chat -H "authorization: Bearer $TOKEN" \
    -H 'content-type: application/json' -d '{"message":"Hello"}'

The agent's help search, order lookup and refund run in a runner, examples/runner. See it with:

  ${foyer} runners list

The console is at ${origin}/admin#token=${adminToken}
The API is described at ${origin}/docs
The demo keeps its data in ${folder}. Ctrl-C stops it.`;
}
