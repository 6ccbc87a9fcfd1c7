import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { BrowserContextOptions } from 'playwright-core';
import { AgentClient, startBridge } from '../src/clients/bridge/index.js';
import { call, failing, useCleanup } from './agent-support.js';
import { FOYER, foyer } from './cli-support.js';
import { useChromium } from './support/browser.js';
import { freePort } from './support/ports.js';
import { launch, type RunningProcess, scratchFolder } from './support/process.js';
import { until } from './support/until.js';
import { ChatPage, pageWith, PHONE, STRICT_POLICY } from './widget-support.js';

const chromium = useChromium();
const later = useCleanup();
const cwd = scratchFolder('agent-shop').path;
const CANCEL = call('cancel_order', { order: 'A-1042' });
let demo: RunningProcess;
let address: string;

beforeAll(async () => {
  const ready = (log: string) => log.includes('Ctrl-C');
  demo = await launch(process.execPath, [FOYER, 'demo'], { cwd, env: { PORT: '0' }, ready });
  address = /Open the shop at (\S+)/.exec(demo.log())![1]!;
});
afterAll(() => demo.stop());

class Shop extends ChatPage {
  readonly panel = this.page.getByRole('group', { name: 'Local agents' });
  readonly question = this.page.getByRole('group', {
    name: 'Terminal, an agent on your computer, needs your approval',
  });

  statusOf(id: string) {
    return this.page.locator('#orders li', { hasText: id }).getAttribute('data-status');
  }

  savedGrants() {
    return this.page.evaluate(`new Promise((resolve) => (indexedDB.open('foyer-receipts').onsuccess = ({ target }) =>
      (target.result.transaction('grants').objectStore('grants').count().onsuccess = (e) => resolve(e.target.result))))`);
  }

  /** On a port that no outgoing connection takes. Returns the grant in the copied prompt. */
  async addAgent(name = 'Terminal') {
    if (!(await this.panel.isVisible())) await this.button('Local agents').click();
    await this.panel.getByLabel('Name of the agent').fill(name);
    await this.button('Add agent').click();
    const row = this.panel.getByRole('listitem', { name });
    await row.getByRole('button', { name: /^Port \d+$/ }).click();
    await row.getByRole('textbox').fill(String(await freePort()));
    await this.button('Change port').click();
    await this.panel.getByText('Port changed').waitFor();
    await row.getByRole('button', { name: 'Copy prompt' }).click();
    await this.panel.getByText('Copied').waitFor();
    return JSON.parse(/^\{[^]*?^\}/m.exec(await this.run('return navigator.clipboard.readText()'))![0]);
  }

  async connect() {
    const grant = await this.addAgent();
    const bridge = await startBridge(grant);
    later(() => bridge.close());
    await this.panel.getByText('Connected').waitFor();
    return AgentClient.create(grant);
  }
}

async function visit(options: BrowserContextOptions = {}, data?: string) {
  const profile = await chromium.newProfile({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
  const shop = new Shop(await profile.newPage());
  if (data !== undefined) {
    const body = pageWith(`<script src="/api/dewee/widget.js" ${data} defer></script>`);
    const headers = { 'content-security-policy': STRICT_POLICY };
    await profile.route(address, (route) => route.fulfill({ body, contentType: 'text/html', headers }));
  }
  await shop.page.goto(address);
  return shop;
}

test('an order is cancelled from a terminal, after approval in the page, exactly once', async () => {
  const shop = await visit();
  await shop.addAgent();
  const [download] = await Promise.all([shop.page.waitForEvent('download'), shop.button('Save grant').click()]);
  const file = join(cwd, download.suggestedFilename());
  await download.saveAs(file);
  const ready = (log: string) => log.includes('The page is connected.');
  const bridge = await launch(process.execPath, [FOYER, 'agent', 'serve', file], { cwd, ready });
  later(() => bridge.stop());
  expect(await shop.accessibilityFaults()).toEqual([]);
  await shop.button('Close chat').click();

  const cancel = async (id: string) => {
    const { code, stdout } = await foyer(['agent', 'request', file, '--id', id], {
      cwd,
      input: JSON.stringify(CANCEL),
    });
    return { code, ...JSON.parse(stdout) };
  };
  const first = cancel('cancel-lamp');
  await shop.question.getByText('"A-1042"').waitFor({ timeout: 30_000 });
  expect(await shop.statusOf('A-1042')).toBe('processing');
  await shop.button('Approve').click();
  const cancelled = { code: 0, ok: true, result: { id: 'A-1042', status: 'cancelled' } };
  expect(await first).toMatchObject({ ...cancelled, receipt: 'ran' });
  expect(await shop.statusOf('A-1042')).toBe('cancelled');
  expect(await cancel('cancel-lamp')).toMatchObject({ ...cancelled, receipt: 'saved' });

  // A second run would have failed, as this one does.
  const another = cancel('cancel-again');
  await shop.button('Approve').click({ timeout: 30_000 });
  expect(await another).toMatchObject({ code: 3, error: { message: 'Order A-1042 is already cancelled.' } });
  expect(await bridge.stop()).toEqual({ code: 0, signal: null });
  expect(bridge.log()).not.toContain(JSON.parse(readFileSync(file, 'utf8')).key);
}, 120_000);

test('on a phone, a grant is restored with the chat closed, and its question shows open or closed', async () => {
  const shop = await visit({ ...PHONE, colorScheme: 'dark' });
  await shop.open();
  const client = await shop.connect();
  await shop.button('Close chat').tap();
  await shop.page.reload();
  await until(() => client.request({ operation: 'context' }), 'the page to connect', 20_000);

  await shop.run(`new MutationObserver(() => {
    const approve = chat.shadowRoot.querySelector('aside .primary');
    window.firstTaps ??= approve && getComputedStyle(approve).pointerEvents;
  }).observe(chat.shadowRoot, { subtree: true, childList: true })`);
  const declined = client.request(CANCEL);
  await shop.question.waitFor();
  expect(await shop.run('return firstTaps')).toBe('none');
  expect(await shop.accessibilityFaults()).toEqual([]);
  await shop.open();
  await shop.button('New conversation').tap();
  await shop.question.getByRole('button', { name: 'Decline' }).tap();
  expect(await declined).toMatchObject(failing('action_denied'));
  expect(await shop.statusOf('A-1042')).toBe('processing');
});

test('signing in closes the socket and the question, and signing out erases every grant', async () => {
  const shop = await visit();
  const client = await shop.connect();
  const lost = client.request(CANCEL).catch((error) => error);
  await shop.question.waitFor();
  await shop.button('Revoke').click({ trial: true });
  const account = shop.page.getByRole('combobox', { name: 'Demo sign-in' });
  await account.selectOption({ label: 'Customer A' });
  expect(await lost).toMatchObject({ code: 'response_lost' });
  await shop.panel.waitFor();
  expect([await shop.question.count(), await shop.panel.getByRole('listitem').count()]).toEqual([0, 0]);

  await shop.addAgent();
  // As many a site does when it signs out.
  await shop.run('localStorage.clear()');
  await account.selectOption({ label: 'Signed out' });
  await until(async () => (await shop.savedGrants()) === 0, 'the grants to be erased');
});

test("a guest's grants outlast a sign-in, but not the guest's session", async () => {
  const shop = await visit();
  await shop.addAgent();
  const guests = () => shop.run(`return Object.keys(localStorage).filter((key) => key.includes(' guest:'))`);
  const [first] = await guests();
  const listed = shop.panel.getByRole('listitem');
  await shop.run(`await fetch('/account/customer-a', { method: 'PUT' }); await chat.refreshLogin()`);
  await listed.waitFor({ state: 'detached' });
  await shop.run(`await fetch('/account', { method: 'DELETE' }); await chat.refreshLogin()`);
  await listed.waitFor();

  await shop.run(`localStorage[Object.keys(localStorage).find((key) => key.endsWith(' session'))] = 'expired'`);
  await shop.page.reload();
  await until(async () => !(await guests()).includes(first), 'the first guest to be forgotten');
  expect([await shop.savedGrants(), (await guests()).length]).toEqual([0, 1]);
});

test('the panel explains a bad name and a forbidding policy, and revokes one or all', async () => {
  const shop = await visit({}, 'data-local-agents');
  await shop.open();
  for (const name of ['One', 'Two', 'Three']) await shop.addAgent(name);
  await shop.panel.getByText('must add ws://127.0.0.1:* to connect-src').nth(2).waitFor();
  await shop.panel.getByLabel('Name of the agent').fill(' one ');
  await shop.button('Add agent').click();
  await shop.panel.getByText('that no other agent has').waitFor();

  const rows = shop.panel.getByRole('listitem');
  await shop.button('Revoke').first().click();
  await until(async () => (await rows.count()) === 2, 'one to go');
  await shop.button('Revoke all').click();
  await until(async () => (await rows.count()) === 0, 'all to go');
});

test('the code loads only where the site opts in, and alone it stores and requests nothing', async () => {
  const loaded = 'performance.getEntriesByType("resource").map(({ name }) => name.split("/").at(-1))';
  const plain = await visit({}, '');
  await plain.open();
  expect(await plain.page.evaluate(loaded)).not.toContain('local-agents.js');
  expect(await plain.button('Local agents').count()).toBe(0);

  const opted = await visit({}, 'data-local-agents');
  await until(() => opted.run('return chat.shadowRoot.querySelector("dialog + .annex > *") !== null'), 'the code');
  expect(await opted.run('return [localStorage.length, await indexedDB.databases()]')).toEqual([0, []]);
  expect(await opted.page.evaluate(loaded)).toEqual(['widget.js', 'local-agents.js']);
});
