import { Injectable } from '@nestjs/common';
import type { Counter, Histogram } from 'prom-client';
import { type BudgetName, BUDGETS } from '../platform/config/settings.js';
import { Metrics } from '../platform/telemetry/metrics.js';
import { OUTCOMES } from '../protocol/usage.js';
import type { Lease } from './leases/ledger.js';

const SECONDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300];

/** The metrics of turns. It hears of a turn only when that has ended, so a chunk costs nothing. */
@Injectable()
export class TurnMeter {
  private readonly turns: Counter;
  private readonly tokens: Counter;
  private readonly budgetRefusals: Counter;
  private readonly duration: Histogram;
  private readonly firstDelta: Histogram;

  constructor(private readonly metrics: Metrics) {
    this.turns = metrics.counter('foyer_turns_total', 'Turns that have ended.', ['outcome', 'result']);
    this.tokens = metrics.counter('foyer_tokens_total', 'Tokens that the upstream has reported.');
    this.budgetRefusals = metrics.counter('foyer_budget_refusals_total', 'Messages that a budget refused.', ['budget']);
    this.duration = metrics.histogram('foyer_turn_duration_seconds', 'From admission to the whole answer.', SECONDS);
    this.firstDelta = metrics.histogram('foyer_first_delta_seconds', 'From admission to the first words.', SECONDS);
    // Prometheus sees no increase in a series that begins at 1.
    for (const [outcome, result] of Object.entries(OUTCOMES)) this.turns.inc({ outcome, result }, 0);
    for (const budget of BUDGETS) this.budgetRefusals.inc({ budget }, 0);
  }

  watch(running: { size: number }): void {
    this.metrics.gauge('foyer_running_turns', 'Turns that this replica is running.', () => running.size);
  }

  overBudget(budget: BudgetName): void {
    this.budgetRefusals.inc({ budget });
  }

  /** An adopter does not know when the first words left. */
  spoke({ startedAt, epoch }: Lease, at: number | undefined): void {
    if (at !== undefined && epoch === 1) this.firstDelta.observe((at - startedAt) / 1000);
  }

  /** Turns whose ending no replica saw. */
  lost(count: number): void {
    this.turns.inc({ outcome: 'lost', result: OUTCOMES.lost }, count);
  }

  ended({ startedAt }: Lease, outcome: string, tokens: number | undefined): void {
    this.turns.inc({ outcome, result: OUTCOMES[outcome] });
    if (tokens) this.tokens.inc(tokens);
    if (outcome === 'done') this.duration.observe((Date.now() - startedAt) / 1000);
  }
}
