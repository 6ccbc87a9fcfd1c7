import { Injectable } from '@nestjs/common';
import { BUDGETS, Settings } from '../platform/config/settings.js';
import { Database } from '../platform/database/database.js';
import { type BudgetState, OUTCOMES, type UsageReport, type UsageSums } from '../protocol/usage.js';
import { accountOf, DAY_MS } from '../turns/leases/budgets.js';
import { Ledger } from '../turns/leases/ledger.js';
import { MAX_AGENTS, type UsageQueryDto } from './monitoring.dto.js';

const STEP_MS = { hour: 3600_000, day: DAY_MS };
const NOTHING: UsageSums = { turns: 0, failures: 0, tokens: 0, unreported: 0 };
/** Any other outcome is a failure, even one that only another release knows. */
const NOT_FAILURES = Object.keys(OUTCOMES).filter((outcome) => OUTCOMES[outcome] !== 'failed');

/** Sums over one period, one agent, one outcome or, when all three are null, everything. */
type Group = UsageSums & { period: number | null; agent: string | null; outcome: string | null };

const sumsOf = ({ turns, failures, tokens, unreported }: UsageSums = NOTHING): UsageSums => ({
  turns,
  failures,
  tokens,
  unreported,
});

@Injectable()
export class UsageService {
  constructor(
    private readonly database: Database,
    private readonly ledger: Ledger,
    private readonly settings: Settings,
  ) {}

  async report(query: UsageQueryDto): Promise<UsageReport> {
    const days = Number(query.days ?? 7);
    const step = query.step ?? (days === 1 ? 'hour' : 'day');
    const stepMs = STEP_MS[step];
    const count = (days * DAY_MS) / stepMs;
    const first = Math.floor(Date.now() / stepMs) - count + 1;
    const [groups, budgets] = await Promise.all([this.groups(first * stepMs, stepMs, query.agent), this.budgets()]);
    const byPeriod = new Map(groups.map((group) => [group.period, group]));
    return {
      step,
      total: sumsOf(groups.find(({ period, agent, outcome }) => (period ?? agent ?? outcome) === null)),
      periods: Array.from({ length: count }, (_, index) => ({
        from: new Date((first + index) * stepMs).toISOString(),
        ...sumsOf(byPeriod.get(first + index)),
      })),
      agents: groups
        .flatMap((group) => (group.agent === null ? [] : { agent: group.agent, ...sumsOf(group) }))
        .sort((a, b) => b.tokens - a.tokens)
        .slice(0, MAX_AGENTS),
      outcomes: groups.flatMap(({ outcome, turns }) =>
        outcome === null ? [] : { outcome, result: OUTCOMES[outcome] ?? 'failed', turns },
      ),
      budgets,
    };
  }

  budgets(): Promise<BudgetState[]> {
    const limits = this.settings.budgets?.limits ?? {};
    return Promise.all(
      BUDGETS.flatMap((name) => (limits[name] ? { name, limit: limits[name] } : [])).map(async ({ name, limit }) => ({
        name,
        limit,
        used: name === 'visitor' ? undefined : await this.ledger.sumOf(accountOf(name, Date.now())),
      })),
    );
  }

  private groups(from: number, stepMs: number, agent: string | undefined): Promise<Group[]> {
    const { database } = this;
    return database.prisma.$queryRaw<Group[]>`
      SELECT period, agent, outcome,
        coalesce(sum(turns), 0)::float8 AS turns,
        coalesce(sum(turns) FILTER (WHERE outcome <> ALL (${NOT_FAILURES}::text[])), 0)::float8 AS failures,
        coalesce(sum(tokens), 0)::float8 AS tokens,
        coalesce(sum(turns - reported), 0)::float8 AS unreported
      FROM (
        SELECT *, floor(date_part('epoch', hour) / ${stepMs / 1000}::float8) AS period FROM ${database.table('usage_hours')}
        WHERE hour >= to_timestamp(${from / 1000}) AND agent = coalesce(${agent ?? null}, agent)
      ) AS hours
      GROUP BY GROUPING SETS ((period), (agent), (outcome), ())
      ORDER BY turns DESC`;
  }
}
