import { existsSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse } from 'dotenv';
import { Environment, loadVariables } from '../../platform/config/environment.js';
import { MODEL_OPTIONS } from '../../platform/config/read-model.js';
import { readHttp, readSettings } from '../../platform/config/read-settings.js';
import { UPSTREAM_SETTINGS } from '../../platform/config/read-upstream.js';
import { StartupError } from '../../platform/startup-error.js';
import { foyerCommand } from '../invocation.js';
import { formatSection, removeSettings } from './env-file.js';
import { type Answers, interview } from './interview.js';
import type { InitFlags } from './questions.js';
import { ANSWER_COMMENTS, answeredSections, lastingSections } from './sections.js';

const OWNER_ONLY = 0o600;

export async function init(flags: InitFlags): Promise<void> {
  const path = resolve('.env');
  const old = onFile(path, () => (existsSync(path) ? readFileSync(path, 'utf8') : undefined));
  if (old !== undefined && !flags.force) {
    throw new StartupError(`${path} exists. --force replaces its upstream and origins, and keeps everything else.`);
  }
  // Refused, because the secrets in it could not be seen, and so would be made anew.
  if (old?.includes('\0')) throw new StartupError(`${path} is not UTF-8 text. Save it as UTF-8, and try again.`);

  const answers = await interview(flags);
  const text = compose(answers, old ?? '');
  const { warnings } = readSettings(parse(text));
  onFile(path, () => (old === undefined ? create(path, text) : replace(path, text)));

  console.log(
    old === undefined
      ? `Wrote ${path} with fresh secrets. Back it up, and keep it out of version control.`
      : `Replaced the upstream and the origins in ${path}. Its secrets and other settings were kept.`,
  );
  for (const warning of warnings) console.error(warning);
  console.log(`\n${nextSteps(answers)}\n\n${scriptTag(answers)}`);
}

function compose(answers: Answers, old: string): string {
  const existing = parse(old);
  const sections = [...answeredSections(answers), ...lastingSections(existing)];
  const replaced = [
    // A change of model keeps its agents and limits.
    ...(answers.upstream === 'model'
      ? UPSTREAM_SETTINGS.filter((name) => !MODEL_OPTIONS.includes(name))
      : UPSTREAM_SETTINGS),
    ...sections.flatMap(({ values }) => Object.keys(values)),
    ...(existing.COMPOSE_PROFILES === 'trial' ? ['COMPOSE_PROFILES'] : []),
  ];
  const kept = removeSettings(old, replaced, Object.values(ANSWER_COMMENTS));
  return `${[...sections.map(formatSection), kept].filter(Boolean).join('\n\n')}\n`;
}

function create(path: string, text: string): void {
  writeFileSync(path, text, { flag: 'wx', mode: OWNER_ONLY, flush: true });
}

/** In one step, so that a full disk cannot leave half a file where the secrets were. */
function replace(path: string, text: string): void {
  const target = realpathSync(path);
  const draft = `${target}.${process.pid}.tmp`;
  try {
    create(draft, text);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

function onFile<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new StartupError(`Cannot write ${path}: ${(error as Error).message}`);
  }
}

function nextSteps({ upstream, values }: Answers): string {
  const foyer = foyerCommand();
  const place = existsSync('docker-compose.yml') ? '' : ', with this .env in a clone of Foyer';
  const stack = `the whole stack (nginx, two replicas, Redis and Postgres)${place}:

  docker compose up --build --detach --wait
  ${foyer} chat http://localhost:8080`;
  if (upstream === 'simulator') return `Next, start ${stack}`;

  const onThisHost = /\/\/(localhost|127\.0\.0\.1|\[::1\])/i.test(
    values.DEWEE_GATEWAY_URL ?? values.FOYER_MODEL_URL ?? '',
  );
  return `Next, start Foyer, and talk to it from another terminal:

  ${foyer} serve
  ${foyer} chat

Or start ${stack}${onThisHost ? `\n\nIn that stack, a ${upstream} on this host is at host.docker.internal, not at localhost.` : ''}`;
}

function scriptTag({ upstream }: Answers): string {
  const { PORT, FOYER_BASE_PATH } = loadVariables();
  const { port, basePath } = readHttp(new Environment({ PORT, FOYER_BASE_PATH }));
  const [origin, otherwise] =
    upstream === 'simulator'
      ? ['http://localhost:8080', '']
      : [`http://127.0.0.1:${port}`, " The stack's port is 8080."];
  return `Then add the chat to a page of your site.${otherwise} Once Foyer is deployed, use its public address.

  <script src="${origin}${basePath}/widget.js" defer></script>`;
}
