import { readdirSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { formatBlock } from '../src/protocol/action-blocks.js';
import { type Simulator, startSimulator } from '../src/simulator/index.js';
import { foyer } from './cli-support.js';
import { diagnose, emptyFolder, envFor } from './doctor-support.js';
import { completionsAsked, modelSettings } from './support/model.js';
import { freePort, LOOPBACK } from './support/ports.js';
import type { Env } from './support/service.js';
import { ccpSettings, cookieSite, signInSettings } from './support/sign-in.js';
import { always, useStandIn } from './support/stand-in.js';

const WRONG = 'a-wrong-credential';
let simulator: Simulator;
beforeAll(async () => void (simulator = await startSimulator({ rateLimitRpm: 0 })));
afterEach(() => simulator.reset());
afterAll(() => simulator.close());

test('a sound set-up passes, at the cost of one message, and leaves nothing in its folder', async () => {
  const { code, stdout } = await foyer(['doctor'], { cwd: emptyFolder, env: envFor(simulator, {}) });
  expect(stdout).toMatch(/^ok +upstream +The gateway takes the token, with the role operator\.$/m);
  expect(stdout).toMatch(/^ok +agents +Active on the gateway: support, sales\.$/m);
  expect(stdout).toMatch(/^ok +action +The agent support called/m);
  expect([code, simulator.records.sends.length, readdirSync(emptyFolder)]).toEqual([0, 1, []]);
});

test('every fault in the settings is named, and a doubt is a warning', async () => {
  const { of } = await diagnose(simulator, { DEWEE_WEBCHAT_SECRET: 'hunter2', HTTPS_PROXY: 'socks5://u:hunter2@p' });
  expect(of('settings')).toMatch(/^fail: HTTPS_PROXY must.*\nfail: DEWEE_WEBCHAT_SECRET must/);
  expect((await diagnose(simulator, { FOYER_PROT: '1' })).of('settings')).toMatch(/warn: .*FOYER_PROT/);
  expect(simulator.records.sends).toEqual([]);
});

describe('the upstream', () => {
  test.each<[string, () => Env, RegExp]>([
    ['a gateway', () => ({ DEWEE_GATEWAY_TOKEN: WRONG }), /^fail: .* → .*DEWEE_GATEWAY_TOKEN/],
    [
      'CCP',
      () => ({ ...ccpSettings(simulator), DEWEE_WEBCHAT_INTEGRATION_SECRET: `dwc_${'x'.repeat(43)}` }),
      /^fail: .*401.* → .*INTEGRATION_SECRET/,
    ],
    ['a model', () => ({ ...modelSettings(simulator), FOYER_MODEL_API_KEY: WRONG }), /^fail: .*401.* → .*API_KEY/],
  ])('%s that refuses the credential fails once, and is sent no message', async (_, env, finding) => {
    const { of } = await diagnose(simulator, env(), []);
    expect(of('upstream')).toMatch(finding);
    expect([of('agents'), of('action')]).toEqual(Array(2).fill('skip: It needs a working upstream.'));
  });

  test.each([
    ['admin', /^warn: The token has the role admin.*operator\.write/],
    ['viewer', /^fail: .*the role "viewer"/],
  ] as const)('a token with the role %s', async (role, finding) => {
    simulator.configure({ role });
    expect((await diagnose(simulator)).of('upstream')).toMatch(finding);
  });

  test('a gateway that is not there', async () => {
    const DEWEE_GATEWAY_URL = `http://${LOOPBACK}:${await freePort()}`;
    expect((await diagnose(simulator, { DEWEE_GATEWAY_URL })).of('upstream')).toMatch(/^fail: .* → Nothing listens/);
  });

  test('what it says is shown without the token, and cannot steer the terminal', async () => {
    simulator.inject('connect', { code: 'UNAUTHORIZED', message: `\x1b[2J\nok bad token ${simulator.token}` });
    const { stdout } = await foyer(['doctor'], { cwd: emptyFolder, env: envFor(simulator, {}) });
    expect(stdout).toMatch(/^FAIL +upstream .*\ufffd\[2J ok bad token \[hidden\]\n +→ /m);
  });
});

describe('the agents', () => {
  test('one that is inactive fails, and one that is not listed is doubted', async () => {
    simulator.configure({ agents: [{ key: 'support', name: 'Support', status: 'inactive' }] });
    expect((await diagnose(simulator)).of('agents')).toMatch(/^fail: The agent support is not.*\nwarn: .*agent sales/);
    expect((await diagnose(simulator, { DEWEE_AGENTS: '*' })).of('agents')).toMatch(/^fail: .*no active agent/);
  });

  test('a list that cannot be read matters only under *', async () => {
    simulator.inject('http.agents', { code: 'UNAUTHORIZED' });
    expect((await diagnose(simulator)).of('agents')).toMatch(/^warn: Cannot list/);
    expect((await diagnose(simulator, { DEWEE_AGENTS: '*' })).of('agents')).toMatch(/^fail: Cannot list/);
  });

  test('an unknown model gets one full stop and one remedy', async () => {
    const { of } = await diagnose(simulator, { ...modelSettings(simulator), FOYER_MODEL_NAME: 'nonesuch' });
    expect(of('upstream')).toMatch(/^fail: Cannot use the model nonesuch: .* exist\. → Check FOYER_MODEL_URL/);
  });

  test("a model's agents share one request for each model", async () => {
    const { of } = await diagnose(simulator, modelSettings(simulator, { support: '', sales: '', odd: 'model: azure' }));
    expect(of('agents')).toBe('ok: Configured: odd, sales, support.');
    expect(
      completionsAsked(simulator)
        .map(({ body }) => `${body.model} ${body.max_tokens}`)
        .sort(),
    ).toEqual(['azure 16', 'vllm 16']);
  });
});

describe.each<[string, () => Env]>([
  ['a gateway', () => ({})],
  ['CCP', () => ccpSettings(simulator)],
  ['a model', () => modelSettings(simulator, { support: '', sales: '' })],
])('the action call over %s', (_, env) => {
  test('passes when the agent makes it', async () => {
    const { of, code } = await diagnose(simulator, env(), ['--agent', 'sales']);
    expect([of('action'), code]).toEqual(['ok: The agent sales called the action that it was offered.', 0]);
  });

  test('fails when it only talks', async () => {
    simulator.script('I would rather not.');
    expect((await diagnose(simulator, env(), [])).of('action')).toMatch(/^fail: .*called no action.*rather not/);
  });
});

test('a call with other arguments, and a run that fails, are failures too', async () => {
  simulator.script(formatBlock('dewee-action', { id: 'a', name: 'echo_word', args: { word: 'guess' } }));
  expect((await diagnose(simulator, {}, [])).of('action')).toMatch(/^fail: .*wrong call.*guess/);
  simulator.script((run) => run.fail('no provider'));
  expect((await diagnose(simulator, {}, [])).of('action')).toMatch(/^fail: The agent did not answer.*no provider/);
});

describe('the login check', () => {
  const site = useStandIn(cookieSite);
  const loginWith = async (env: Env, header?: string) => {
    const args = ['--no-action', ...(header ? ['--header', header] : [])];
    return (await diagnose(simulator, { ...signInSettings(simulator, site), ...env }, args)).of('login');
  };

  test('by URL: a stranger is signed out, and a user is signed in without being named or exchanged', async () => {
    const found = await loginWith({ FOYER_AUTH_CLAIMS: 'plan,team' }, 'Cookie: sid=hunter2');
    expect(found).toMatch(/^ok: A stranger is signed out\.\nwarn: .*lacks the claims team\./);
    expect(await loginWith({}, 'Cookie: other=1')).toMatch(/\nfail: .*counts as signed out/);
    expect(await loginWith({ FOYER_AUTH_SUBJECT_CLAIM: 'id' }, 'Cookie: sid=a')).toMatch(/\nfail: .*no usable "id"/);
    expect(simulator.records.exchanges).toEqual([]);
  });

  test.each([
    ['redirects', always(302, {}, { location: '/login' }), /^fail: .*answered 302/],
    ['signs everyone in', always(200, { sub: 'guest' }), /^fail: .*counts as signed in/],
    ['hangs', () => {}, /^fail: .*timeout/],
  ])('by URL: a site that %s fails', async (_, handler, finding) => {
    site.handler = handler;
    expect(await loginWith({})).toMatch(finding);
  });

  test('by JWT: the keys are fetched, and a token is verified', async () => {
    const env = {
      FOYER_AUTH_URL: undefined,
      FOYER_AUTH_JWKS_URL: site.origin,
      FOYER_AUTH_ISSUER: 'idp',
      FOYER_AUTH_AUDIENCE: 'shop',
      FOYER_AUTH_JWT_HEADER: 'authorization',
    };
    expect(await loginWith(env)).toMatch(/^fail: .*answered 401, and gave no keys/);

    const { publicKey, privateKey } = await generateKeyPair('ES256');
    site.handler = always(200, { keys: [await exportJWK(publicKey)] });
    const claims = { sub: 'ada', iss: 'idp', aud: 'shop', exp: Date.now() / 1000 + 600 };
    const header = `Authorization: Bearer ${await new SignJWT(claims).setProtectedHeader({ alg: 'ES256' }).sign(privateKey)}`;
    expect(await loginWith(env, header)).toBe('ok: Keys in the JWKS: 1.\nok: The user of --header is signed in.');
    expect(await loginWith({ ...env, FOYER_AUTH_AUDIENCE: 'other' }, header)).toMatch(/\nfail: .*"aud"/);
  });
});
