import { StartupError } from '../../platform/startup-error.js';
import type { ErasureReport, Gap, PersonRequest } from '../../protocol/privacy.js';
import { AdminClient } from '../admin/admin-client.js';
import type { AdminFlags } from '../admin/admin-command.js';
import { print } from '../admin/print.js';
import { counted } from '../terminal-text.js';
import { download } from './download.js';
import { Progress } from './progress.js';

export interface PersonFlags extends AdminFlags {
  subject?: string;
  visitor?: string;
  output?: string;
}

export interface EraseFlags extends PersonFlags {
  yes?: true;
}

export function exportPerson(flags: PersonFlags): Promise<void> {
  const body = whoIn(flags);
  return download(() => new AdminClient(flags).stream('/people/export', { body }), flags.output);
}

export async function erasePerson(flags: EraseFlags): Promise<void> {
  const body = whoIn(flags);
  if (!flags.yes) throw new StartupError('An erasure cannot be undone. Add --yes to go ahead.');
  const progress = new Progress();
  progress.show('Stopping their turns, and erasing…');
  const report = await new AdminClient(flags)
    .json<ErasureReport>('/people/erase', { body })
    .finally(() => progress.clear());
  print(flags, report, () => describe(report));
  if (report.remaining.some(({ retry }) => retry)) process.exitCode = 2;
}

function whoIn({ subject, visitor }: PersonFlags): PersonRequest {
  if (!subject === !visitor) throw new StartupError('Give either --subject or --visitor.');
  return { subject, visitorId: visitor?.trim() };
}

function describe({ visitorIds, stoppedTurns, erased, remaining }: ErasureReport): string {
  const nothing = Object.values(erased).every((count) => count === 0);
  const counts = [
    `Visitor ids: ${visitorIds.join(', ') || 'none'}`,
    `Stopped ${counted(stoppedTurns, 'running turn')}.`,
    `Deleted ${counted(erased.upstreamConversations, 'conversation')} upstream, ${counted(erased.exchanges, 'stored exchange')}, ${counted(erased.approvals, 'approval')} and ${counted(erased.redisKeys, 'Redis key')}.`,
    `Took the person out of ${counted(erased.auditRows, 'audit row')} and ${counted(erased.receipts, 'receipt')}.`,
  ];
  return [
    ...(nothing ? ['Nothing was found under this id. Letter case and spaces count.'] : counts),
    ...remaining.flatMap(linesOf),
  ].join('\n');
}

function linesOf({ reason, retry, conversations = [] }: Gap): string[] {
  return [
    `${retry ? 'Try again' : 'Not erased'}: ${reason}`,
    ...conversations.map(
      ({ visitorId, agent, conversationId }) =>
        `  visitor ${visitorId}, agent ${agent}, conversation ${conversationId}`,
    ),
  ];
}
