import { fieldsOf, isObject, textOf } from '../json.js';
import { fromBase64url } from './base64url.js';

const MAX_ARTIFACTS = 64;
/** It is safe as a file's name. */
const ARTIFACT_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_ .()-]{0,63}$/u;
const MEDIA_TYPE = /^[\w.+-]{1,64}\/[\w.+-]{1,128}$/;

/** A file that comes with a response. `data` is in base64url. */
export type Artifact = { name: string; mediaType: string } & ({ text: string } | { data: string });

const CHECK_FIRST = 'Read the page with the "context" operation before you decide on a new request.';

/** What the page can refuse with: what happened, and what to do next. */
const FAILURES = {
  invalid_request: [
    'The page does not understand this request.',
    'Send {"operation":"context"} to see what it offers.',
  ],
  action_failed: ['The action failed.', `A corrected call needs a new request id. ${CHECK_FIRST}`],
  action_denied: ['The action was not approved.', 'Nothing ran. Ask the visitor before you try a new request id.'],
  action_unfinished: ['The action did not end.', CHECK_FIRST],
  response_too_large: ['The action ran, but its response exceeds 16 MiB.', `Ask for less at a time. ${CHECK_FIRST}`],
  request_conflict: ['This request id belongs to other content. Nothing ran.', 'Use a new id for a new request.'],
  result_pending: ['The request is running, or waiting for approval.', 'Ask for its result again in a moment.'],
  result_interrupted: [
    'The page closed before the request ended. It may or may not have taken effect, and will not run again.',
    CHECK_FIRST,
  ],
  result_unknown: [
    'This grant has no receipt with that id.',
    'Send the request again with the same id. If it was sent under another grant it may have run: check the page first.',
  ],
  agent_busy: [
    'Running requests take up all the room. Nothing ran.',
    'Send it again, with the same id, once one of them has ended.',
  ],
  session_capacity: [
    "This grant's journal is full. Nothing ran.",
    'Ask the visitor for a new grant. Earlier results stay readable until this one is revoked.',
  ],
  receipt_storage_failed: [
    'The page could not read or store the receipt, so this attempt ran nothing.',
    'Ask the visitor to free some disk space and reload the page, then send it again with the same id.',
  ],
} as const;

export type FailureCode = keyof typeof FAILURES;

export interface AgentFailure {
  /** A later page may send codes of its own. */
  code: FailureCode | (string & {});
  message: string;
  /** What to do about it. */
  next: string;
  /** With `receipt_storage_failed`: the response of an action that ran, which could not be saved. */
  observed?: AgentResponse;
}

export type AgentResponse = ({ ok: true; result: unknown } | { ok: false; error: AgentFailure }) & {
  artifacts?: Artifact[];
  /** Whether this request ran the action, joined its run, or found its saved response. */
  receipt?: 'ran' | 'joined' | 'saved';
};

export function failure(code: FailureCode, message: string = FAILURES[code][0]): AgentResponse {
  return { ok: false, error: { code, message, next: FAILURES[code][1] } };
}

export function unsaved(observed: AgentResponse): AgentResponse {
  const message = 'The request ended as "observed" says, but the page could not save that. It will not run again.';
  return { ok: false, error: { code: 'receipt_storage_failed', message, next: CHECK_FIRST, observed } };
}

export function faultInArtifacts(artifacts: unknown): string | undefined {
  if (!Array.isArray(artifacts) || artifacts.length > MAX_ARTIFACTS) {
    return `A response has at most ${MAX_ARTIFACTS} artifacts.`;
  }
  const names = new Set<string>();
  for (const { name, mediaType } of artifacts.map(fieldsOf)) {
    if (!ARTIFACT_NAME.test(textOf(name))) return "An artifact's name is a plain file name of up to 64 characters.";
    if (!MEDIA_TYPE.test(textOf(mediaType))) return "An artifact's mediaType is such as image/png, with no parameters.";
    names.add(textOf(name).toLowerCase());
  }
  return names.size < artifacts.length ? 'Each artifact needs a name of its own.' : undefined;
}

export function isAgentResponse(value: unknown): value is AgentResponse {
  const { ok, error, artifacts = [] } = fieldsOf(value);
  const { code, message, next } = fieldsOf(error);
  const isOutcome = ok === true || (ok === false && [code, message, next].every((text) => typeof text === 'string'));
  return isOutcome && !faultInArtifacts(artifacts) && (artifacts as unknown[]).every(hasContent);
}

function hasContent(artifact: unknown): boolean {
  if (!isObject(artifact)) return false;
  const { text, data } = artifact;
  return 'text' in artifact ? typeof text === 'string' : typeof data === 'string' && fromBase64url(data) !== undefined;
}
