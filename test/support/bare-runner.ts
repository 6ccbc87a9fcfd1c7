import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { WebSocket } from 'ws';
import { until } from './until.js';

export interface Enrolment {
  runnerId: string;
  joinToken: string;
  signingSecret: string;
  project: string;
}

const params = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
export const ORDERS = { name: 'orders.get', description: 'One order', effect: 'read', params };

export function joinOf({ runnerId, joinToken, project }: Enrolment, connectors: object[] = [ORDERS], context?: string) {
  const projects = [{ slug: project, environments: ['prod'], connectors, context }];
  return { type: 'join', protocolVersion: 3, runnerId, joinToken, projects };
}

export function requestFor({ project }: Enrolment, fields = {}) {
  return { id: randomUUID(), project, environment: 'prod', capability: 'orders.get', args: { id: '7' }, ...fields };
}

/** A socket to `/runner`, on which a test speaks protocol 3 itself. */
export class BareRunner {
  readonly messages: any[] = [];
  /** The close code. */
  readonly closed: Promise<number>;
  onDispatch?: (envelope: any) => unknown;

  private constructor(readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.on('close', resolve).on('error', () => {}));
    socket.on('message', (frame: Buffer) => {
      const message = JSON.parse(frame.toString());
      this.messages.push(message);
      if (message.type === 'dispatch') this.onDispatch?.(message.envelope);
    });
  }

  static async dial({ origin }: { origin: string }): Promise<BareRunner> {
    const runner = new BareRunner(new WebSocket(`${origin.replace('http', 'ws')}/runner`));
    await once(runner.socket, 'open');
    return runner;
  }

  /** Settles with the first answer, whatever it is. */
  static async join(replica: { origin: string }, join: object): Promise<BareRunner> {
    const runner = await BareRunner.dial(replica);
    runner.send(join);
    await Promise.race([once(runner.socket, 'message'), runner.closed]);
    const pings = setInterval(() => runner.send({ type: 'ping' }), 15_000);
    void runner.closed.then(() => clearInterval(pings));
    return runner;
  }

  get dispatches(): any[] {
    return this.messages.filter(({ type }) => type === 'dispatch');
  }

  send(message: object): void {
    this.socket.send(JSON.stringify(message));
  }

  answer(id: string, result: unknown): void {
    this.send({ type: 'result', id, ok: true, result });
  }

  /** From now on. */
  answersWith(result: unknown): this {
    this.onDispatch = ({ id }) => this.answer(id, result);
    return this;
  }

  asked(id: string): Promise<unknown> {
    return until(() => this.dispatches.some(({ envelope }) => envelope.id === id), 'the dispatch');
  }

  /** By then, the results sent so far have been stored or refused. */
  async pong(): Promise<void> {
    const pongs = () => this.messages.filter(({ type }) => type === 'pong').length;
    const before = pongs();
    this.send({ type: 'ping' });
    await until(() => pongs() > before, 'a pong');
  }

  vanish(): void {
    this.socket.terminate();
  }
}
