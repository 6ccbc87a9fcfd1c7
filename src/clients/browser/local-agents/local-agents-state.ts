import type { Approval } from '../chat-state.js';

export type LocalAgentStatus =
  /** No bridge for this grant answers on its port. The page keeps trying. */
  | 'waiting'
  | 'connected'
  /** Another tab has the grant. This one takes over when that closes, or on `useHere()`. */
  | 'elsewhere'
  /** What answers on the port could not prove that it has the key. */
  | 'mismatch'
  /** The visitor has told the browser to keep this site from their machine. */
  | 'blocked'
  /** The page's Content-Security-Policy forbids the socket. */
  | 'forbidden';

export interface LocalAgent {
  readonly id: string;
  readonly name: string;
  readonly port: number;
  readonly status: LocalAgentStatus;
  readonly createdAt: number;
  readonly lastConnectedAt?: number;
  /** Of its latest valid operation, to the minute. Connecting and `manifest` do not count. */
  readonly lastUsedAt?: number;
}

export interface LocalApproval extends Approval {
  /** The name of the agent that asks. */
  readonly agent: string;
}

/** Never changed in place. It holds no key. */
export interface LocalAgentsState {
  /** `idle` while there is no visitor. `unavailable` on plain HTTP, or where the browser refuses to store anything. */
  readonly status: 'idle' | 'ready' | 'unavailable';
  readonly agents: readonly LocalAgent[];
  /** Oldest first. */
  readonly approvals: readonly LocalApproval[];
}
