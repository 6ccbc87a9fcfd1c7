import { type AuditFormat, type AuditPage, type AuditRecord, SUBJECT_HEADER } from '../../protocol/audit.js';
import { type AdminCall, AdminClient } from '../admin/admin-client.js';
import type { AdminFlags } from '../admin/admin-command.js';
import { print, type Row, table } from '../admin/print.js';
import { download } from './download.js';

type Filters = AdminFlags &
  Partial<Record<'subject' | 'visitor' | 'conversation' | 'type' | 'agent' | 'from' | 'to', string>>;

export interface SearchFlags extends Filters {
  limit?: string;
  cursor?: string;
}

export interface ExportFlags extends Filters {
  format?: AuditFormat;
  output?: string;
}

export async function search(flags: SearchFlags): Promise<void> {
  const { limit, cursor } = flags;
  const page = await new AdminClient(flags).json<AuditPage>('/audit', callFor(flags, { limit, cursor }));
  print(flags, page, () => table(page.events.map(toRow), 'No row matches.'));
  if (page.next && !flags.json) console.error(`There are more: add --cursor ${page.next}`);
}

export function exportRows(flags: ExportFlags): Promise<void> {
  const { output, format = /\.csv$/i.test(output ?? '') ? 'csv' : 'jsonl' } = flags;
  return download(() => new AdminClient(flags).stream('/audit/export', callFor(flags, { format })), output);
}

function callFor(
  { subject, visitor, conversation, type, agent, from, to }: Filters,
  more: AdminCall['query'],
): AdminCall {
  return {
    query: { visitorId: visitor?.trim(), conversationId: conversation?.trim(), type, agent, from, to, ...more },
    headers: subject === undefined ? {} : { [SUBJECT_HEADER]: encodeURIComponent(subject) },
  };
}

function toRow({ at, type, actor, visitorId, agent, conversationId, details }: AuditRecord): Row {
  const facts = Object.entries(details ?? {})
    .filter(([name]) => name !== 'requestId')
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`);
  return { time: at, type, who: actor ?? visitorId, agent, conversation: conversationId, details: facts.join(' ') };
}
