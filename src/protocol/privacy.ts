/** One of the two. */
export interface PersonRequest {
  subject?: string;
  visitorId?: string;
}

export const GAPS = [
  'upstream_transcripts',
  'upstream_records',
  'runner_records',
  'running_turns',
  'queued_rows',
  'redis',
  'visitor_id',
] as const;

export interface ConversationName {
  visitorId: string;
  agent: string;
  conversationId: string;
}

/** Something that an erasure or an export did not reach. */
export interface Gap {
  what: (typeof GAPS)[number];
  reason: string;
  /** False when it is beyond Foyer's reach, so that another attempt would end the same way. */
  retry: boolean;
  conversations?: ConversationName[];
}

export interface Erased {
  auditRows: number;
  exchanges: number;
  receipts: number;
  approvals: number;
  redisKeys: number;
  upstreamConversations: number;
}

export interface ErasureReport {
  visitorIds: string[];
  stoppedTurns: number;
  erased: Erased;
  remaining: Gap[];
}

export const PERSON_RECORDS = ['person', 'audit', 'exchange', 'conversation', 'receipt', 'approval', 'gap'] as const;

/** A line of a person's export. */
export interface PersonRecord {
  kind: (typeof PERSON_RECORDS)[number];
  data: object;
}
