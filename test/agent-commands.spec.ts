import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, jest, test } from '@jest/globals';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { mcpServer } from '../src/clients/bridge/mcp/mcp-server.js';
import { call, failing, ORIGIN, saveGrant, useAgents } from './agent-support.js';
import { FOYER, foyer } from './cli-support.js';
import { isListening } from './support/ports.js';
import { scratchFolder } from './support/process.js';
import { until } from './support/until.js';

const setUp = useAgents();
const cwd = scratchFolder('agent').path;
const request = (file: string, input: unknown, ...flags: string[]) =>
  foyer(['agent', 'request', file, ...flags], {
    cwd,
    input: typeof input === 'string' ? input : JSON.stringify(input),
  });
const DRAW = {
  name: 'draw',
  description: 'Draws.',
  sensitivity: 'navigate',
  handler(_args: unknown, { attach }: any) {
    attach({ name: 'chart.png', mediaType: 'image/png', content: new Uint8Array([251, 255]) });
    return '\x1b\x9b\u202e';
  },
} as const;

describe('foyer agent request', () => {
  test('prints one harmless line, and saves artifacts, with a grant that Windows saved', async () => {
    const { grant, actions } = await setUp();
    actions.register(DRAW);
    const file = join(cwd, 'windows.json');
    writeFileSync(file, `\ufeff${JSON.stringify(grant, null, 2).replaceAll('\n', '\r\n')}`, 'utf16le');
    const { code, stdout } = await request(
      file,
      `\ufeff${JSON.stringify(call('draw'))}\r\n`,
      '--id',
      'a',
      '--save',
      'out',
    );
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^[ -~]+\n$/)]);
    const { result, artifacts } = JSON.parse(stdout);
    expect([result, artifacts[0].path]).toEqual(['\x1b\x9b\u202e', join(cwd, 'out/a/chart.png')]);
    expect([...readFileSync(artifacts[0].path)]).toEqual([251, 255]);
  });

  test('never resubmits, and gives the id of what was lost', async () => {
    const { grant, page, connect, questions } = await setUp();
    const ended = request(saveGrant(cwd, grant), call('pay'));
    await until(() => questions[0], 'the question', 30_000);
    page!.socket.terminate();
    const frames: unknown[] = [];
    (await connect()).socket.on('message', (frame) => frames.push(frame));
    const { code, stdout, stderr } = await ended;
    expect([code, JSON.parse(stdout), frames]).toMatchObject([2, failing('response_lost'), []]);
    expect(stderr).toContain(JSON.parse(stdout).requestId);
  });

  test('says what is wrong, and never shows the key', async () => {
    const { grant, runs } = await setUp();
    const file = saveGrant(cwd, grant);
    const prompt = join(cwd, 'prompt.txt');
    writeFileSync(prompt, `Save this: ${JSON.stringify(grant)}`);
    const answers = await Promise.all([
      request(file, JSON.stringify(call('count')).repeat(2)),
      request(file, call('count'), '--id', '../up'),
      request(prompt, call('count')),
      request(file, call('missing')),
      foyer(['agent', 'serve', file], { cwd }),
    ]);
    const saying = (code: number, text: string) => ({ code, stderr: expect.stringContaining(text) });
    expect(answers).toMatchObject([
      saying(1, 'exactly one JSON value'),
      saying(1, '--id must'),
      saying(1, 'save only the part'),
      saying(3, 'It has: count, pay'),
      saying(1, 'change it in the page'),
    ]);
    expect(JSON.stringify(answers)).not.toContain(grant.key);
    expect(runs).toEqual([]);
  });
});

describe('foyer agent mcp', () => {
  const bodyOf = ({ content }: any) => JSON.parse(content[0].text);

  test("runs the bridge, and offers the page's actions to the SDK's client as they change", async () => {
    const { grant, actions, connect, questions, runs, later } = await setUp({ bridged: false });
    const mcp = new Client({ name: 'test', version: '1' });
    later(() => mcp.close());
    const args = [FOYER, 'agent', 'mcp', saveGrant(cwd, grant)];
    await mcp.connect(new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }));
    const listing = mcp.listTools();
    await connect();
    expect((await listing).tools).toMatchObject([
      { name: 'count', annotations: { readOnlyHint: true } },
      {
        name: 'pay',
        annotations: { destructiveHint: true },
        inputSchema: { properties: { cents: { type: 'integer' } } },
      },
      { name: 'foyer_context' },
      { name: 'foyer_result' },
    ]);

    const paid = mcp.callTool({ name: 'pay', arguments: { cents: 5 } });
    (await until(() => questions[0], 'the question'))();
    expect(bodyOf(await paid)).toMatchObject({ ok: true, result: 1 });
    expect(await mcp.callTool({ name: 'pay', arguments: { cents: 'five' } })).toMatchObject({ isError: true });
    expect(runs).toEqual([{ cents: 5 }]);

    const changed = new Promise<unknown>((resolve) =>
      mcp.setNotificationHandler(ToolListChangedNotificationSchema, resolve),
    );
    actions.register({ ...DRAW, parameters: { properties: { anything: true } } });
    await changed;
    expect((await mcp.listTools()).tools[1]!.annotations).toEqual({ readOnlyHint: false, destructiveHint: false });
    const { content } = await mcp.callTool({ name: 'draw' });
    expect((content as unknown[])[1]).toEqual({ type: 'image', mimeType: 'image/png', data: '+/8=' });

    await mcp.close();
    await until(async () => !(await isListening(grant.port)), 'the bridge to end');
  });

  async function inProcess() {
    const agents = await setUp();
    const { client, later } = agents;
    const [ours, theirs] = InMemoryTransport.createLinkedPair();
    await mcpServer(client, { version: '1', origin: ORIGIN, callMs: 2000 }).connect(theirs);
    const mcp = new Client({ name: 'test', version: '1' });
    later(() => mcp.close());
    await mcp.connect(ours);
    return { ...agents, mcp };
  }

  test("follows the actions without reading the page's context, or counting as use", async () => {
    const { mcp, actions, onUse } = await inProcess();
    const readContext = jest.fn(() => 'A page');
    actions.provideContext(readContext);
    expect((await mcp.listTools()).tools).toHaveLength(4);
    expect([readContext.mock.calls, onUse.mock.calls]).toEqual([[], []]);
    expect(bodyOf(await mcp.callTool({ name: 'foyer_context' })).result.context).toBe('A page');
    expect(onUse).toHaveBeenCalledTimes(1);
  });

  test('does not run a call twice that a model repeats because it heard nothing', async () => {
    const { mcp, questions, runs } = await inProcess();
    const pay = async () => bodyOf(await mcp.callTool({ name: 'pay', arguments: { cents: 5 } }));

    const late = await pay();
    expect(late).toMatchObject(failing('response_timeout', { next: expect.stringContaining('foyer_result') }));
    const lookUp = async () =>
      bodyOf(await mcp.callTool({ name: 'foyer_result', arguments: { requestId: late.requestId } }));
    expect(await lookUp()).toMatchObject(failing('result_pending'));
    questions[0]!();
    expect(await pay()).toMatchObject({ ok: true, requestId: late.requestId });
    expect(runs).toHaveLength(1);

    const again = pay();
    (await until(() => questions[1], 'a new question'))();
    expect(await again).toMatchObject({ ok: true, result: 2 });
  });
});
