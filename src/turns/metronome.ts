/** No event may wait more than 50 ms. The rest is room for a busy event loop. */
const BEAT_MS = 40;

export interface Player {
  /** Comes just before the event loop reads its sockets. */
  upbeat(): void;
  /** Comes just after. */
  beat(): void;
}

/** One timer for every turn, so that the process wakes once for all their reads and writes. */
export class Metronome {
  private players: Player[] = [];
  private timer?: NodeJS.Timeout;

  /** For the next beat only. */
  cue(player: Player): void {
    this.players.push(player);
    this.timer ??= setInterval(() => this.tick(), BEAT_MS);
  }

  private tick(): void {
    const { players } = this;
    this.players = [];
    if (players.length === 0) return this.stop();
    for (const player of players) player.upbeat();
    setImmediate(() => players.forEach((player) => player.beat()));
  }

  private stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
