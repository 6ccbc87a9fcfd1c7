import { chooseExaminer } from '../../gateway/choose-examiner.js';
import { loadVariables } from '../../platform/config/environment.js';
import type { Settings } from '../../platform/config/settings.js';
import { fail, failedCall, type Finding, skip } from '../../platform/finding.js';
import { Outbound } from '../../platform/http/outbound.js';
import { createLogger } from '../../platform/telemetry/logger.js';
import { within } from '../../platform/within.js';
import { baseUrlIn, headersIn } from '../request-flags.js';
import { ACTION_TIMEOUT_MS, checkAction } from './action.js';
import { checkLogin } from './login.js';
import { checkPostgres } from './postgres.js';
import { checkRedis } from './redis.js';
import { Report } from './report.js';
import { checkSettings } from './settings.js';
import { checkStream } from './stream.js';

export interface DoctorFlags {
  url?: string;
  agent?: string;
  action: boolean;
  header?: string[];
  json?: true;
}

/** Longer than the deadlines of the calls within a check, whose failures say more. */
const CHECK_TIMEOUT_MS = 30_000;

export async function doctor(flags: DoctorFlags): Promise<void> {
  const headers = headersIn(flags.header ?? []);
  const url = flags.url === undefined ? undefined : baseUrlIn(flags.url, '--url');
  const { settings, findings } = checkSettings(loadVariables());
  const report = new Report(flags, [...(settings?.log.hidden ?? []), ...Object.values(headers)]);
  report.add('settings', findings);
  if (settings) {
    const checks = startChecks(settings, flags, headers, url);
    for (const [check, found] of Object.entries(checks)) report.add(check, await found);
  }
  report.finish();
  if (!report.passed) process.exitCode = 1;
}

/** They run together, except those that would only repeat the upstream's failure. */
function startChecks(
  settings: Settings,
  flags: DoctorFlags,
  headers: Record<string, string>,
  url: string | undefined,
): Record<string, Promise<Finding[]>> {
  const outbound = new Outbound(settings.proxies);
  const examiner = chooseExaminer(settings.upstream, outbound, createLogger({ level: 'silent', hidden: [] }));
  const upstream = bounded(examiner?.credential() ?? Promise.resolve([skip('Visitors bring their own gateways.')]));
  const working = upstream.then((found) => (found.some(({ status }) => status === 'fail') ? undefined : examiner));
  const noUpstream = [skip('It needs a working upstream.')];
  return {
    redis: bounded(checkRedis(settings.redis)),
    postgres: bounded(checkPostgres(settings)),
    upstream,
    agents: working.then((usable) => (usable ? bounded(usable.agents()) : noUpstream)),
    login: bounded(checkLogin(settings.identity, outbound, headers)),
    stream: bounded(checkStream(url, settings.http.basePath)),
    action: working.then((usable) => {
      if (!flags.action) return [skip('Left out by --no-action.')];
      return usable ? bounded(checkAction(usable, flags.agent), ACTION_TIMEOUT_MS + CHECK_TIMEOUT_MS) : noUpstream;
    }),
  };
}

async function bounded(check: Promise<Finding[]>, ms = CHECK_TIMEOUT_MS): Promise<Finding[]> {
  const remedy = 'Check that the server is up, and that no firewall or proxy drops the traffic to it.';
  const found = await within(ms, check).catch((error: unknown) => [failedCall('The check broke off', error, remedy)]);
  return found ?? [fail(`No answer within ${ms / 1000} s.`, remedy)];
}
