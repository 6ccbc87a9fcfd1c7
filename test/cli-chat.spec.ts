import { readdirSync } from 'node:fs';
import { beforeEach, describe, expect, test } from '@jest/globals';
import { startLoginSite } from '../bench/login-site.js';
import { foyer, foyerInTerminal, startFoyer } from './cli-support.js';
import { describeWith } from './support/describe-with.js';
import { freePort } from './support/ports.js';
import { scratchFolder } from './support/process.js';
import { startService, useService } from './support/service.js';
import { until } from './support/until.js';

const service = useService();
let cwd: string;

const chat = (args: string[], input = '') => foyer(['chat', service.replica.origin, ...args], { cwd, input });

beforeEach(() => {
  cwd = scratchFolder('chat').path;
});

describe('foyer chat', () => {
  test("prints the answer on standard output, and the agent's work on standard error", async () => {
    service.simulator.script((run) => {
      run.thinking('Let me see.');
      run.toolResult(run.toolCall('lookup', { order: 7 }), 'shipped');
      run.chunk(`You asked: ${run.text}`);
    });
    expect(await chat(['where', 'is', 'it?'])).toEqual({
      code: 0,
      stdout: 'You asked: where is it?\n',
      stderr: 'Let me see.\n→ lookup {"order":7}\n← lookup shipped\n',
    });
  });

  test('finds the Foyer of its folder without a URL', async () => {
    service.simulator.script('Here.');
    const env = { PORT: new URL(service.replica.origin).port };
    expect((await foyer(['chat', 'Hello'], { cwd, env })).stdout).toBe('Here.\n');
  });

  test('sends piped lines to one conversation, which only the same visitor can read later', async () => {
    service.simulator.script((run) => run.chunk(`${run.agent} has seen ${run.history.length} rows`));
    const conversation = ['--agent', 'Sales', '--conversation', 'order-help'];

    const { stdout } = await chat(conversation, 'one\r\n\r\ntwo');
    expect(stdout).toBe('sales has seen 0 rows\nsales has seen 2 rows\n');
    const history = await chat([...conversation, '--history']);
    expect(history.stdout).toBe('> one\nsales has seen 0 rows\n\n> two\nsales has seen 2 rows\n\n');

    cwd = scratchFolder('stranger').path;
    expect((await chat([...conversation, '--history'])).stdout).toBe('');
  });

  test.each([
    ['rewrite', /replaces\.\nThe final scripted text\.\n$/],
    ['drop-chunks', /\nThis scripted answer lost these words and goes on\.\n$/],
    ['block-reply', /^Let me look that up\. \nThis scripted answer follows a tool call\.\n$/],
  ])('ends on the final text after the fault %s', async (fault, expected) => {
    expect((await chat([`/fault ${fault}`])).stdout).toMatch(expected);
  });

  test('prints an answer once, although the final text lacks the blank lines around a hidden call', async () => {
    service.simulator.script((run) => {
      run.chunk('Let me look.\n\n\n\nFive years, ');
      run.finish({ content: 'Let me look.\n\nFive years, for lamps.' });
    });
    expect(await chat(['Hi'])).toEqual({ code: 0, stdout: 'Let me look.\n\n\n\nFive years, for lamps.\n', stderr: '' });
  });

  test('leaves one blank line where a call was', async () => {
    service.simulator.script((run) => {
      run.chunk('Let me look.\n\n');
      run.toolResult(run.toolCall('lookup', {}), 'found');
      run.chunk('\n\nFive years.');
    });
    expect((await chat(['Hi'])).stdout).toBe('Let me look.\n\nFive years.\n');
  });

  test('shows no escape sequence of the agent, live or in history', async () => {
    const hostile = '\x1b]0;title\x07\x9b2J\rover\u202e';
    service.simulator.script((run) => {
      run.thinking(hostile);
      run.toolResult(run.toolCall(hostile, hostile), hostile);
      run.chunk(hostile);
    });
    for (const last of ['Hi', '--history']) {
      const { stdout, stderr } = await chat(['--conversation', 'hostile-1', last]);
      for (const output of [stdout, stderr]) {
        expect(output).toContain('title');
        expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
      }
    }
  });

  test('streams, and a signal stops the run upstream', async () => {
    const { child, output, ended } = startFoyer(['chat', service.replica.base, '/fault hang'], { cwd });
    await until(() => output.stdout.includes('never ends'), 'the first words');
    child.kill('SIGINT');
    await ended;
    await until(() => service.simulator.records.aborts.length === 1, 'the abort');
  });

  test.each([
    [['/fault fail'], 3, /run_failed/],
    [['/fault rate-limit'], 3, /Try again in 3 s/],
    [['Hi', '--header', 'Origin: https://other.example'], 3, /forbidden_origin/],
    [['Hi', '--agent', 'nobody'], 1, /one of support, sales/],
    [['Hi', '--header', 'session=1'], 1, /Name: value/],
    [['Hi', '--conversation', 'x'], 1, /6 to 64/],
    [['--history'], 1, /needs --conversation/],
    [[], 1, /no message/],
  ])('%j exits with %i', async (args, code, reason) => {
    expect(await chat(args)).toMatchObject({ code, stderr: expect.stringMatching(reason) });
  });

  test('signs in with a cookie, and stores no signed-in token', async () => {
    const site = await startLoginSite();
    const { replica, stop } = await startService({
      simulator: { script: (run) => run.chunk(run.userId) },
      env: ({ identity }) => ({
        FOYER_AUTH_URL: site.url,
        FOYER_IDENTITY_REQUIRED: 'true',
        DEWEE_IDENTITY_APP_ID: identity.appId,
        DEWEE_IDENTITY_ISSUER: identity.issuer,
        DEWEE_IDENTITY_ASSERTION_SECRET: identity.assertionSecret,
      }),
    });
    try {
      const signedOut = await foyer(['chat', replica.base, 'Hi'], { cwd });
      expect(signedOut).toMatchObject({ code: 3, stderr: expect.stringContaining("--header 'Cookie:") });
      const signedIn = await foyer(['chat', replica.base, 'Hi', '-H', 'Cookie: user=1'], { cwd });
      expect(signedIn).toMatchObject({ code: 0, stdout: expect.stringMatching(/^tuc:/) });
      expect(readdirSync(cwd)).toEqual([]);
    } finally {
      site.close();
      await stop();
    }
  });

  test('exits with 2 where there is no backend', async () => {
    const places = {
      [`localhost:${await freePort()}`]: /Is Foyer running/,
      [`${service.replica.origin}/shop`]: /base path/,
    };
    for (const [url, reason] of Object.entries(places)) {
      expect(await foyer(['chat', url, 'Hi'], { cwd })).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(reason),
      });
    }
  });
});

describeWith(['linux'], 'foyer chat at a terminal', () => {
  test('dims thinking, outlives a failure, stops on Ctrl-C and leaves on the next', async () => {
    const terminal = foyerInTerminal(['chat', service.replica.base], { cwd });
    const typeAfter = async (shown: RegExp, keys: string) => {
      await until(() => shown.test(terminal.screen()), String(shown));
      terminal.type(keys);
    };
    await typeAfter(/> /, 'think\r');
    await typeAfter(/so is this answer[^]*> /, '/fault fail\r');
    await typeAfter(/run_failed[^]*> /, '/fault hang\r');
    await typeAfter(/never ends/, '\x03');
    await until(() => service.simulator.records.aborts.length === 1, 'the abort');
    await typeAfter(/Stopped[^]*> /, '\x03');

    expect((await terminal.ended).code).toBe(0);
    expect(terminal.screen()).toContain('\x1b[2mThe visitor wants');
    expect(terminal.screen()).toContain(`--conversation ${service.simulator.records.sends[0]!.conversationId}`);
  });
});
