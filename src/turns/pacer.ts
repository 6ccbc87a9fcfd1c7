import type { Round } from '../gateway/gateway.js';
import type { EndEvent, StartEvent, ProgressEvent, TurnEvent } from '../protocol/wire.js';
import type { Metronome, Player } from './metronome.js';
import type { TurnReader } from './turn-request.js';

/**
 * A read or a write costs far more than a chunk does. So the first words leave at once, and the rest leave together,
 * on the beat. A source that agrees to pause is also read only then, which keeps no chunk waiting longer.
 */
export class Pacer implements Player {
  source?: Pick<Round, 'pause' | 'resume'>;
  /** When the first words of the answer left. */
  spokeAt?: number;
  private waiting: TurnEvent[] = [];
  private thought = false;
  private cued = false;

  constructor(
    private readonly reader: TurnReader,
    private readonly metronome: Metronome,
  ) {}

  push(event: StartEvent | ProgressEvent): void {
    const last = this.waiting.at(-1);
    if ('text' in event && last?.type === event.type) last.text += event.text;
    else this.waiting.push(event);

    if (this.isFirstOfItsKind(event)) this.flush();
    else this.cue();
  }

  upbeat(): void {
    this.source?.resume?.();
  }

  beat(): void {
    this.cued = false;
    this.flush();
    if (this.spokeAt !== undefined && this.source?.pause?.()) this.cue();
  }

  flush(): void {
    if (this.waiting.length > 0) this.reader.send(this.take());
  }

  end(event: EndEvent): void {
    this.waiting.push(event);
    this.reader.end(this.take());
  }

  private cue(): void {
    if (!this.cued) this.metronome.cue(this);
    this.cued = true;
  }

  private isFirstOfItsKind({ type }: TurnEvent): boolean {
    if (type === 'delta' && this.spokeAt === undefined) {
      this.spokeAt = Date.now();
      return true;
    }
    if (type === 'thinking' && !this.thought) return (this.thought = true);
    return false;
  }

  private take(): TurnEvent[] {
    const events = this.waiting;
    this.waiting = [];
    return events;
  }
}
