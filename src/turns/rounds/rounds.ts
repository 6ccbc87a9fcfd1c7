import { Inject, Injectable } from '@nestjs/common';
import { Gateway, type Round, type RoundRequest, type SentTurn } from '../../gateway/gateway.js';
import { RedisLink } from '../../platform/redis/redis-link.js';
import { LeaseKeys } from '../leases/lease-keys.js';
import type { Lease } from '../leases/ledger.js';
import type { Turn } from '../turn.js';
import { CallLoop } from './call-loop.js';
import { rejoinRest } from './rejoin-chain.js';
import { RoundChain } from './round-chain.js';
import type { Toolbox } from './toolbox.js';

/** Starts what a turn asks of the upstream: one round, or as many as its calls to runners lead to. */
@Injectable()
export class Rounds {
  private readonly latestEpoch?: (lease: Lease) => Promise<string | null>;

  constructor(
    private readonly gateway: Gateway,
    @Inject(RedisLink) redis: RedisLink | null,
  ) {
    if (!redis) return;
    const keys = new LeaseKeys(redis);
    this.latestEpoch = (lease) => redis.get(keys.taken(lease));
  }

  start(request: RoundRequest, turn: Turn, toolbox: Toolbox | undefined): Round {
    if (!toolbox) return this.gateway.startRound(request, turn);
    const checkLease = (): Promise<void> => this.checkLease(turn);
    return new RoundChain((chain) => new CallLoop(chain, this.gateway, toolbox, request, turn, checkLease).play());
  }

  /** Finds the end of another replica's turn. It sends nothing, and dispatches nothing. */
  rejoin(rejoin: NonNullable<Gateway['rejoin']>, sent: SentTurn, { mayCall }: Lease): Round {
    if (!mayCall) return rejoin(sent);
    return new RoundChain(async (chain) => rejoinRest(chain, await chain.follow(rejoin(sent)), rejoin, sent));
  }

  /** While Redis is away, no turn is taken over. */
  private async checkLease(turn: Turn): Promise<void> {
    const { lease } = turn.setup;
    const epoch = await this.latestEpoch?.(lease).catch(() => null);
    if (Number(epoch) > lease.epoch) turn.surrender('lost');
  }
}
