import type { BudgetState, UsageReport, UsageSums } from '../../protocol/usage.js';
import { figure } from '../terminal-text.js';
import { AdminClient } from './admin-client.js';
import type { AdminFlags } from './admin-command.js';
import { print, table } from './print.js';

export interface UsageFlags extends AdminFlags {
  days?: string;
  step?: string;
  agent?: string;
}

function cellsOf({ turns, failures, tokens }: UsageSums): Record<string, string> {
  return { turns: figure(turns), failures: figure(failures), tokens: figure(tokens) };
}

function budgetRow({ name, limit, used }: BudgetState): Record<string, string | undefined> {
  const share = used === undefined ? undefined : `${figure(used)} (${Math.floor((100 * used) / limit)}%)`;
  return { budget: name, 'tokens a day': figure(limit), 'used today': share };
}

function describe({ step, total, periods, agents, budgets }: UsageReport): string {
  const head = `${step} (UTC)`;
  const rows = periods.map((period) => ({
    [head]: period.from.slice(0, step === 'day' ? 10 : 16).replace('T', ' '),
    ...cellsOf(period),
  }));
  const byAgent = agents.map((sums) => ({ agent: sums.agent, ...cellsOf(sums) }));
  return [
    table([...rows, { [head]: 'Total', ...cellsOf(total) }], ''),
    total.unreported > 0 && `No tokens were reported for ${figure(total.unreported)} of these turns.`,
    table(byAgent, ''),
    table(budgets.map(budgetRow), 'No budget is set.'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export async function usage(flags: UsageFlags): Promise<void> {
  const query = { days: flags.days, step: flags.step?.toLowerCase(), agent: flags.agent };
  const report = await new AdminClient(flags).json<UsageReport>('/usage', { query });
  print(flags, report, () => describe(report));
}
