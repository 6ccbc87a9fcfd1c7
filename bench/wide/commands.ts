import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, isListening } from '../../test/support/ports.js';
import { type Launch, launch, type RunningProcess, scratchFolder } from '../../test/support/process.js';
import { projectPath } from '../../test/support/project.js';
import { askFor } from '../agent.js';
import { ADMIN_SETTINGS, enrol } from '../back-office.js';
import { timeAgentCommands } from './local-agent.js';
import type { Survey } from './survey.js';

const FOYER = projectPath('dist/cli/foyer.js');
const RUNS = 1;
const LINES = [
  'openapi',
  'migrate',
  'doctor --no-action',
  'usage',
  'audit search',
  'person export --subject nobody',
  ...['runners', 'dispatch', 'grants', 'approvals'].map((name) => `${name} list`),
];
const ACTIONS = `export default {
  slug: 'shop',
  actions: [{ name: 'read', description: 'Reads', effect: 'read', handler: () => 1 }],
};`;

export const commands: Survey = {
  settings: () => ADMIN_SETTINGS,
  async run({ foyer, replica, settings }, stopwatch) {
    const cwd = scratchFolder('commands').path;
    const env = { ...settings, HOME: cwd, FOYER_ADMIN_URL: replica.origin };
    const run = (args: string[], folder = cwd): Promise<unknown> =>
      promisify(execFile)(process.execPath, args, { cwd: folder, env });

    await stopwatch.time("`node -e ''`, to compare with", () => run(['-e', '']));
    await stopwatch.time('`foyer --help`', () => run([FOYER, '--help']));
    for (const line of LINES) {
      await stopwatch.time(`\`foyer ${line}\``, () => run([FOYER, ...line.split(' ')]), RUNS);
    }
    await stopwatch.time(
      '`foyer chat`',
      () => run([FOYER, 'chat', replica.base, askFor({ chunks: 20 }).message]),
      RUNS,
    );
    const init = [FOYER, 'init', '--simulator', '--origin', 'https://shop.example'];
    await stopwatch.time('`foyer init`', () => run(init, scratchFolder('init').path), RUNS);

    const start = async (line: string, own: Launch['env'], ready: Launch['ready']): Promise<void> => {
      let started: RunningProcess | undefined;
      const task = async (): Promise<void> => {
        started = await launch(process.execPath, [FOYER, ...line.split(' ')], { cwd, env: own, ready });
      };
      await stopwatch.time(`\`foyer ${line.split(' ')[0]}\`, until it is ready`, task, RUNS);
      await started?.stop();
    };
    const port = await freePort();
    const listens = (): Promise<boolean> => isListening(port);
    await start('serve', { ...settings, PORT: String(port) }, listens);
    await start('start', { ...settings, PORT: String(port) }, listens);
    await start(`demo --port ${port}`, {}, listens);
    await start(`simulate --port ${port}`, {}, listens);

    writeFileSync(join(cwd, 'actions.mjs'), ACTIONS);
    const { runnerId, joinToken, signingSecret } = await enrol(foyer);
    const keys = { FOYER_RUNNER_ID: runnerId, FOYER_JOIN_TOKEN: joinToken, FOYER_SIGNING_SECRET: signingSecret };
    await start('runner actions.mjs', { ...keys, FOYER_URL: replica.origin }, (log) => log.includes('joined'));
    await timeAgentCommands(FOYER, stopwatch);
  },
};
