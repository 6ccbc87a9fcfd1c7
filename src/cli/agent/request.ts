import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import readBody from 'raw-body';
import { AgentClient, REQUEST_ID_RULE } from '../../clients/bridge/agent-client.js';
import { BridgeError } from '../../clients/bridge/bridge-error.js';
import { StartupError } from '../../platform/startup-error.js';
import { MAX_MESSAGE_BYTES, REQUEST_ID } from '../../protocol/bridge/envelope.js';
import type { AgentResponse, Artifact } from '../../protocol/bridge/responses.js';
import { EXIT } from '../chat/failures.js';
import { harmless, harmlessJson } from '../terminal-text.js';
import { jsonIn, readGrant } from './json-input.js';

const EXAMPLE = `echo '{"operation":"context"}' | foyer agent request <grant.json>`;
const MAX_TIMEOUT_SECONDS = 3600;

export interface RequestFlags {
  id?: string;
  timeout?: string;
  save?: string;
}

/** Standard output gets one line of JSON, whatever became of the request. */
export async function request(file: string, flags: RequestFlags): Promise<void> {
  const requestId = flags.id?.trim() ?? randomUUID();
  if (!REQUEST_ID.test(requestId)) throw new StartupError(`--id must have ${REQUEST_ID_RULE}.`);
  const timeoutMs = flags.timeout === undefined ? undefined : millisecondsIn(flags.timeout);
  const client = await AgentClient.create(await readGrant(file));
  const value = await readInput();

  // Before it is sent, so that the id outlives this process.
  console.error(`Request ${requestId}. If the action needs approval, give it in the page.`);
  let response: AgentResponse;
  try {
    response = await client.request(value, { requestId, timeoutMs });
    if (!response.ok) process.exitCode = EXIT.refused;
  } catch (error) {
    if (!(error instanceof BridgeError)) throw error;
    response = error.toJSON();
    process.exitCode = EXIT.unreachable;
  }

  const { artifacts } = response;
  const files = flags.save && artifacts && (await save(artifacts, resolve(flags.save, requestId)));
  console.log(harmlessJson({ requestId, ...response, ...(files && { artifacts: files }) }));
  if (!response.ok) console.error(harmless(`${response.error.message.slice(0, 1000)}\n${response.error.next}`));
}

function millisecondsIn(seconds: string): number {
  if (Number(seconds) > 0 && Number(seconds) <= MAX_TIMEOUT_SECONDS) return Math.ceil(Number(seconds) * 1000);
  throw new StartupError(`--timeout must be a number of seconds, up to ${MAX_TIMEOUT_SECONDS}.`);
}

async function readInput(): Promise<unknown> {
  if (process.stdin.isTTY) throw new StartupError(`Pipe the request in: ${EXAMPLE}`);
  const bytes = await readBody(process.stdin, { limit: MAX_MESSAGE_BYTES }).catch(() => {
    throw new StartupError('Standard input could not be read, or exceeds 16 MiB. Nothing was sent.');
  });
  const value = jsonIn(bytes);
  if (value !== undefined) return value;
  throw new StartupError(`Standard input must be exactly one JSON value, in UTF-8. Nothing was sent.\n${EXAMPLE}`);
}

/** If they cannot be written, they are printed after all: the action has run. */
async function save(artifacts: Artifact[], folder: string): Promise<object[] | undefined> {
  const write = async (artifact: Artifact): Promise<object> => {
    const { name, mediaType } = artifact;
    const path = join(folder, name);
    await writeFile(path, 'text' in artifact ? artifact.text : Buffer.from(artifact.data, 'base64url'));
    return { name, mediaType, path };
  };
  try {
    await mkdir(folder, { recursive: true });
    return await Promise.all(artifacts.map(write));
  } catch (error) {
    console.error(`The artifacts could not be saved (${(error as NodeJS.ErrnoException).code}), so they are printed.`);
    return undefined;
  }
}
