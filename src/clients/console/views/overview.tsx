import type { VNode } from 'preact';
import type { BudgetState, UsageReport } from '../../../protocol/usage.js';
import { compact, counted, figure, percent } from '../format.js';
import { linkTo, type Query } from '../route.js';
import { useSession } from '../session.js';
import { useLoad } from '../use-load.js';
import { Chart } from './chart.js';
import { Badge, Card, Empty, Failure, Heading, RESULT_TONES, Table } from './parts.js';

const REFRESH_MS = 10_000;
const RANGES = { 1: '24 hours', 7: '7 days', 30: '30 days', 90: '90 days' };
const BUDGET_NAMES = { total: 'Everyone', anonymous: 'Anonymous visitors', visitor: 'Each visitor' };

export function Overview({ query }: { query: Query }): VNode {
  const { api } = useSession();
  const days = query.days && Object.hasOwn(RANGES, query.days) ? query.days : '1';
  const { data, failure } = useLoad(() => api.call<UsageReport>('/usage', { query: { days } }), days, REFRESH_MS);
  const ranges = (
    <nav class="choices" aria-label="Period">
      {Object.entries(RANGES).map(([count, title]) => (
        <a href={linkTo('overview', { days: count })} aria-current={count === days}>
          {title}
        </a>
      ))}
    </nav>
  );
  return (
    <>
      <Heading title="Overview" note="All replicas. Times are in UTC." tools={ranges} />
      <Failure message={failure} />
      {data && (
        <>
          <section class="card" aria-label="Turns, failures and tokens">
            <Totals {...data} />
            <Chart key={data.periods.length} {...data} />
          </section>
          <div class="columns">
            <Outcomes {...data} />
            <Agents {...data} />
            <Budgets {...data} />
          </div>
        </>
      )}
    </>
  );
}

function Totals({ total: { turns, failures, tokens, unreported }, agents }: UsageReport): VNode {
  const average = turns > unreported ? `${figure(Math.round(tokens / (turns - unreported)))} a turn` : 'none reported';
  const totals = [
    ['Turns', figure(turns), `with ${counted(agents.length, 'agent')}`],
    ['Failures', figure(failures), `${percent(failures, turns)} of turns`],
    ['Tokens', compact(tokens), unreported > 0 ? `${average} · ${counted(unreported, 'turn')} unreported` : average],
  ] as const;
  return (
    <dl class="totals">
      {totals.map(([name, value, note]) => (
        <div>
          <dt class={`key ${name.toLowerCase()}`}>{name}</dt>
          <dd>
            <b>{value}</b> <span class="faint">{note}</span>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Outcomes({ outcomes, total }: UsageReport): VNode {
  return (
    <Card title="Outcomes">
      <Table heads={['Outcome', 'Turns', 'Share']} whenEmpty="No turns in this period.">
        {outcomes.map(({ outcome, result, turns }) => (
          <tr>
            <td>
              <Badge tone={RESULT_TONES[result]}>{outcome}</Badge>
            </td>
            <td>{figure(turns)}</td>
            <td class="faint">{percent(turns, total.turns)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Agents({ agents }: UsageReport): VNode {
  const { can } = useSession();
  return (
    <Card title="Agents">
      <Table heads={['Agent', 'Turns', 'Failed', 'Tokens']} whenEmpty="No turns in this period.">
        {agents.map(({ agent, turns, failures, tokens }) => (
          <tr>
            <td>
              <a href={can('audit') ? linkTo('audit', { agent }) : undefined}>{agent}</a>
            </td>
            <td>{figure(turns)}</td>
            <td>{figure(failures)}</td>
            <td>{compact(tokens)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Budgets({ budgets }: UsageReport): VNode {
  return (
    <Card title="Today's budgets">
      {budgets.length === 0 && (
        <Empty>
          None is set. <code>FOYER_BUDGET_TOTAL</code> caps a day's tokens.
        </Empty>
      )}
      {budgets.toReversed().map((budget) => (
        <Budget {...budget} />
      ))}
    </Card>
  );
}

function Budget({ name, limit, used }: BudgetState): VNode {
  const share = (used ?? 0) / limit;
  return (
    <div class="budget">
      <span>{BUDGET_NAMES[name]}</span>
      <span class="faint">
        {used === undefined ? `${compact(limit)} tokens` : `${compact(used)} of ${compact(limit)}`}
        {share >= 1 && ', used up'}
      </span>
      {used !== undefined && (
        <span class={`gauge ${share >= 1 ? 'bad' : share > 0.9 ? 'wary' : 'good'}`}>
          <i style={{ width: `${Math.min(share, 1) * 100}%` }} />
        </span>
      )}
    </div>
  );
}
