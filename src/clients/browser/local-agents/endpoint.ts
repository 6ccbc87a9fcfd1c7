import { type Cipher, contentOf, type Envelope, MAX_PLAINTEXT_BYTES } from '../../../protocol/bridge/envelope.js';
import { type AgentResponse, failure, unsaved } from '../../../protocol/bridge/responses.js';
import { Journal, type Outcome } from '../../../protocol/journal.js';
import { bytesOf, type ReceiptStore } from '../../../protocol/receipts.js';
import { ACTION_TIMEOUT_MS, ActionGate, failed, type GateSetup } from '../actions/action-gate.js';
import type { ActionOutcome } from '../actions/action-results.js';
import { messageOf } from '../client-error.js';
import { Attachments } from './attachments.js';
import { type ActionRequest, type AgentRequest, readRequest } from './requests.js';

/** A response leaves room for the failure that may have to carry it. */
const MAX_RESPONSE_BYTES = MAX_PLAINTEXT_BYTES - 1024;
const FAILURE_CODES = { error: 'action_failed', denied: 'action_denied', unknown: 'action_unfinished' } as const;

export interface EndpointSetup extends Omit<GateSetup, 'attach'> {
  cipher: Cipher;
  receipts: ReceiptStore;
  /** The agent has sent a valid operation other than `manifest`, which an idle MCP server repeats. */
  onUse?: () => void;
}

/** Answers one local agent's requests. */
export class Endpoint {
  private readonly journal: Journal<AgentResponse>;

  constructor(private readonly setup: EndpointSetup) {
    this.journal = new Journal(setup.receipts, {
      failure: (error) => failure('action_failed', messageOf(error)),
      joinMs: ACTION_TIMEOUT_MS,
    });
  }

  /** `undefined` for what this agent did not seal. */
  async handle(received: unknown): Promise<Envelope | undefined> {
    const { cipher, onUse } = this.setup;
    const opened = await cipher.open('request', received);
    if (!opened) return undefined;
    const { requestId } = opened.envelope;
    const request = readRequest(contentOf(opened));
    if (typeof request === 'string') return cipher.seal('response', requestId, failure('invalid_request', request));
    if (request.operation !== 'manifest') onUse?.();
    return cipher.seal('response', requestId, await this.answer(requestId, request));
  }

  /** Only an action has an effect, so only an action takes a receipt. */
  private async answer(requestId: string, request: AgentRequest): Promise<AgentResponse> {
    const { actions } = this.setup;
    switch (request.operation) {
      case 'context':
      case 'manifest': {
        // When the visitor clears the site's data, the page hears nothing. Only the journal shows that the grant is gone.
        const { status } = await this.journal.result(requestId);
        if (status === 'receipt_storage_failed') return failure(status);
        const page = request.operation === 'context' && { context: actions.context() ?? null };
        return fitted({ ok: true, result: { actions: actions.manifest(), ...page } });
      }
      case 'result':
        return responseOf(await this.journal.result(request.requestId));
      case 'action':
        // The claim precedes the approval: a retry joins the question, and a full journal refuses before it is asked.
        return responseOf(await this.journal.run(requestId, request, () => this.act(request)));
    }
  }

  private async act({ name, args }: ActionRequest): Promise<AgentResponse> {
    const { attach, artifacts } = new Attachments();
    const { status, result, error } = await new ActionGate({ ...this.setup, attach })
      .admit(name, args)
      .then((work) => work())
      .catch((thrown: unknown): ActionOutcome => failed(messageOf(thrown)));
    const response: AgentResponse = status === 'ok' ? { ok: true, result } : failure(FAILURE_CODES[status], error);
    // A handler that was given up on may go on attaching.
    return fitted(artifacts.length > 0 ? { ...response, artifacts: [...artifacts] } : response);
  }
}

function fitted(response: AgentResponse): AgentResponse {
  return bytesOf(JSON.stringify(response)) > MAX_RESPONSE_BYTES ? failure('response_too_large') : response;
}

function responseOf(outcome: Outcome<AgentResponse>): AgentResponse {
  if (outcome.status === 'settled') return { ...outcome.response, receipt: outcome.source };
  const observed = outcome.status === 'receipt_storage_failed' && outcome.response;
  return observed ? unsaved(observed) : failure(outcome.status);
}
