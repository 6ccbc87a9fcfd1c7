import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from '@jest/globals';
import type { BrowserContext, Page } from 'playwright-core';
import { AgentClient, type Grant, startBridge } from '../src/clients/bridge/index.js';
import { randomBase64url } from '../src/protocol/bridge/base64url.js';
import { call, failing, resultOf, useCleanup } from './agent-support.js';
import { serveAgentsPage } from './support/agents-page.js';
import { launchChromium, useChromium } from './support/browser.js';
import { freePort } from './support/ports.js';
import { until } from './support/until.js';

const chromium = useChromium();
const later = useCleanup();
const site = await serveAgentsPage(`
  const run = () => (localStorage.runs = Number(localStorage.runs ?? 0) + 1);
  const slowly = () => new Promise((resolve) => (run(), (window.finish = resolve))).then(() => (localStorage.saved = 'yes'));
  actions.register({ name: 'count', description: 'Counts.', sensitivity: 'read', handler: run });
  actions.register({ name: 'pay', description: 'Pays.', sensitivity: 'mutate', handler: run });
  actions.register({ name: 'slow', description: 'Takes a while.', sensitivity: 'read', handler: slowly });
  window.restored = agents.setVisitor('one');`);
afterAll(() => site.close());

const id = (requestId: string) => ({ requestId });
const stateOf = (page: Page) => page.evaluate<any>('agents.getSnapshot()');
const runsIn = (page: Page) => page.evaluate('Number(localStorage.runs ?? 0)');
const asked = (page: Page) => until(async () => (await stateOf(page)).approvals[0], 'a question');
const shows = (page: Page, ...statuses: string[]) =>
  until(
    async () => (await stateOf(page)).agents.map(({ status }: any) => status).join() === statuses.join(),
    `the statuses [${statuses.join()}]`,
    20_000,
  );
/** Runs `change` on the page's database, with every store at hand. */
const inDatabase = (page: Page, change: string) =>
  page.evaluate(`new Promise((resolve) => (indexedDB.open('foyer-receipts').onsuccess = ({ target }) => {
    const transaction = target.result.transaction(['grants', 'totals', 'receipts'], 'readwrite');
    const [grants, totals, receipts] = ['grants', 'totals', 'receipts'].map((name) => transaction.objectStore(name));
    const requests = [${change}];
    transaction.oncomplete = () => resolve(requests.map(({ result }) => result));
  }))`);

async function openTab(profile: BrowserContext) {
  const page = await profile.newPage();
  await page.goto(site.origin);
  await page.evaluate('restored');
  return page;
}

async function serve(grant: Grant) {
  const events: string[] = [];
  const bridge = await startBridge(grant, { onPage: (event) => events.push(event) });
  later(() => bridge.close());
  return { bridge, events, client: await AgentClient.create(grant) };
}

async function grantIn(page: Page, name = 'Terminal') {
  const grant = await page.evaluate<Grant>(`agents.create('${name}', ${await freePort()})`);
  return { grant, ...(await serve(grant)) };
}

async function connected() {
  const profile = await chromium.newProfile();
  const page = await openTab(profile);
  const granted = await grantIn(page);
  await shows(page, 'connected');
  return { profile, page, ...granted };
}

test('a grant comes back with its receipts after a reload, and after a restart of the bridge', async () => {
  const { page, grant, bridge, client } = await connected();
  expect((await stateOf(page)).agents[0].lastUsedAt).toBeUndefined();
  expect(await client.request(call('count'), id('a'))).toMatchObject({ result: 1, receipt: 'ran' });
  await until(async () => (await stateOf(page)).agents[0].lastUsedAt, 'the first use');
  await page.reload();
  await shows(page, 'connected');
  await bridge.close();
  await shows(page, 'waiting');
  await serve(grant);
  await shows(page, 'connected');
  expect(await client.request(call('count'), id('a'))).toMatchObject({ result: 1, receipt: 'saved' });
  expect(JSON.stringify(await stateOf(page))).not.toContain(grant.key);
});

test('a reload in mid-action interrupts it for good', async () => {
  const { page, client } = await connected();
  const lost = client.request(call('slow'), id('a')).catch((error) => error);
  await until(() => runsIn(page), 'the action to begin');
  await page.reload();
  expect(await lost).toMatchObject({ code: 'response_lost' });
  await shows(page, 'connected');
  expect(await client.request(call('slow'), id('a'))).toMatchObject(failing('result_interrupted'));
  expect(await client.request(resultOf('a'))).toMatchObject(failing('result_interrupted'));
  expect(await runsIn(page)).toBe(1);
});

test('two tabs take turns, and the visitor can move the turn', async () => {
  const { profile, page: first, client, events } = await connected();
  const second = await openTab(profile);
  await shows(second, 'elsewhere');
  const unanswered = client.request(call('pay'), id('a')).catch((error) => error);
  await asked(first);
  expect([events, (await stateOf(second)).approvals]).toEqual([['connected'], []]);

  await second.evaluate('agents.useHere(agents.getSnapshot().agents[0].id)');
  await Promise.all([shows(first, 'elsewhere'), shows(second, 'connected'), unanswered]);
  expect(await client.request(call('pay'), id('a'))).toMatchObject(failing('action_denied'));
  await second.close();
  await shows(first, 'connected');
  expect(events.filter((event) => event === 'connected')).toHaveLength(3);
});

test('a new port keeps the identity, the journal and a waiting question', async () => {
  const { page, grant, client, events } = await connected();
  const lost = client.request(call('pay'), id('a')).catch((error) => error);
  const question = await asked(page);
  expect(question.agent).toBe('Terminal');
  const port = await freePort();
  await page.evaluate(`agents.changePort('${grant.agentId}', ${port})`);
  expect(await lost).toMatchObject({ code: 'response_lost' });
  expect(await page.evaluate(`agents.grantOf('${grant.agentId}')`)).toEqual({ ...grant, port });
  const moved = await serve({ ...grant, port });
  await shows(page, 'connected');
  await page.evaluate(`agents.approve('${question.id}')`);
  expect(await moved.client.request(call('pay'), id('a'))).toMatchObject({ ok: true, result: 1 });
  expect(events).toEqual(['connected', 'disconnected']);
});

test('revoking from another tab ends the socket and the question, and lets a running action finish', async () => {
  const { profile, page, grant, client, events } = await connected();
  const other = await grantIn(page, 'Editor');
  await shows(page, 'connected', 'connected');
  const lost = [call('pay'), call('slow')].map((request) => client.request(request).catch(({ code }) => code));
  await Promise.all([asked(page), until(() => runsIn(page), 'the action to begin')]);
  expect(await other.client.request(call('count'), id('a'))).toMatchObject({ ok: true });

  await (await openTab(profile)).evaluate(`agents.revoke('${grant.agentId}')`);
  expect(await Promise.all(lost)).toEqual(['response_lost', 'response_lost']);
  expect(await stateOf(page)).toMatchObject({ agents: [{ name: 'Editor', status: 'connected' }], approvals: [] });
  await page.evaluate('finish()');
  expect(await page.evaluate('localStorage.saved')).toBe('yes');

  await page.evaluate('agents.revokeAll()');
  await sleep(1000);
  expect([events, other.events]).toEqual(Array(2).fill(['connected', 'disconnected']));
  expect(await inDatabase(page, 'grants.count(), totals.count(), receipts.count()')).toEqual([0, 0, 0]);
});

test('revoking reaches the connected tab, even if the visitor changes before it is done', async () => {
  const { profile, page } = await connected();
  await (await openTab(profile)).evaluate('Promise.all([agents.revokeAll(), agents.setVisitor(undefined)])');
  expect(await shows(page)).toBe(true);
});

test("a change of visitor closes the socket and the question, and hides the other's grants", async () => {
  const { page, client } = await connected();
  const lost = client.request(call('pay'), id('a')).catch((error) => error);
  const question = await asked(page);
  await page.evaluate(`agents.setVisitor('on').then(() => agents.approve('${question.id}'))`);
  expect(await lost).toMatchObject({ code: 'response_lost' });
  expect(await stateOf(page)).toEqual({ status: 'ready', agents: [], approvals: [] });
  await page.evaluate(`agents.setVisitor('one')`);
  await shows(page, 'connected');
  expect(await client.request(resultOf('a'))).toMatchObject(failing('action_denied'));
  expect(await runsIn(page)).toBe(0);
});

test('a grant whose receipts are gone is not reopened', async () => {
  const { page, client } = await connected();
  await client.request(call('count'), id('a'));
  await inDatabase(page, 'receipts.clear()');
  await page.reload();
  await page.evaluate('restored');
  expect((await stateOf(page)).agents).toEqual([]);
});

test.each([call('count'), { operation: 'context' }])(
  'a page whose storage is cleared under it refuses $operation, and drops the grant',
  async (request) => {
    const { profile, page, client } = await connected();
    await client.request(call('count'), id('a'));
    await until(async () => (await stateOf(page)).agents[0].lastUsedAt, 'the first use');
    const devtools = await profile.newCDPSession(page);
    await devtools.send('Storage.clearDataForOrigin', { origin: site.origin, storageTypes: 'indexeddb' });
    const send = () => client.request(request, id('a')).catch((error) => error.toJSON());
    const responses = [await send()];
    // That one may have failed on the database that was closing, before the page could look for the journal.
    if ((await stateOf(page)).agents.length > 0) responses.push(await send());
    for (const response of responses) expect(response).toMatchObject({ ok: false });
    await shows(page);
    expect(await runsIn(page)).toBe(1);
  },
);

test('a journal of 4,096 receipts takes no more, and forgets none', async () => {
  const { page, grant, client } = await connected();
  await client.request(call('count'), id('a'));
  const scope = `visitor:one ${grant.agentId}`;
  await inDatabase(
    page,
    `...Array.from({ length: 4094 }, (_, id) => receipts.add({ scope: '${scope}', id: 'old' + id, claimedAt: 0 })),
     totals.put({ scope: '${scope}', receipts: 4095, bytes: 100, running: [] })`,
  );
  expect(await client.request(call('count'))).toMatchObject({ ok: true });
  expect(await client.request(call('count'))).toMatchObject(failing('session_capacity'));
  expect(await client.request(call('count'), id('a'))).toMatchObject({ result: 1, receipt: 'saved' });
});

test('a saved grant of the first version still connects, and only to a bridge with its key', async () => {
  const { saved } = JSON.parse(readFileSync('test/fixtures/grant-v1.json', 'utf8'));
  Object.assign(saved.grant, { origin: site.origin, port: await freePort() });
  const page = await openTab(await chromium.newProfile());
  const totals = { scope: saved.scope, receipts: 0, bytes: 0, running: [] };
  await inDatabase(page, `grants.add(${JSON.stringify(saved)}), totals.add(${JSON.stringify(totals)})`);
  const { bridge } = await serve({ ...saved.grant, key: randomBase64url(32) });
  await page.reload();
  await shows(page, 'mismatch');
  await bridge.close();
  await serve(saved.grant);
  expect(await shows(page, 'connected')).toBe(true);
});

test('a public page that Chrome keeps from loopback says so, and connects once it is allowed', async () => {
  const browser = await launchChromium(`--ip-address-space-overrides=${new URL(site.origin).host}=public`);
  later(() => browser.close());
  const profile = await browser.newContext();
  await profile.grantPermissions([], { origin: site.origin });
  const page = await openTab(profile);
  const { events } = await grantIn(page);
  await shows(page, 'blocked');
  expect(events).toEqual([]);
  await profile.grantPermissions(['local-network-access'], { origin: site.origin });
  await shows(page, 'connected');
});
