import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { JsonObject } from '../../../protocol/json.js';
import type { Result } from '../../../protocol/usage.js';
import { exactName, exactValue } from '../../widget/views/exact.js';
import { linkTo } from '../route.js';
import { useSession } from '../session.js';

export type Tone = 'good' | 'bad' | 'wary' | 'quiet';

export const RESULT_TONES: Record<Result, Tone> = {
  answered: 'good',
  stopped: 'quiet',
  refused: 'wary',
  failed: 'bad',
};

interface Titled {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  children?: ComponentChildren;
}

export function Heading({ title, note, tools }: Titled): VNode {
  return (
    <div class="heading">
      <div>
        <h1 tabIndex={-1}>{title}</h1>
        <p class="faint">{note}</p>
      </div>
      {tools}
    </div>
  );
}

export function Card({ title, note, tools, children }: Titled): VNode {
  return (
    <div class="card" role="group" aria-label={title}>
      <header>
        <div>
          <h2>{title}</h2>
          {note && <p class="faint">{note}</p>}
        </div>
        {tools}
      </header>
      {children}
    </div>
  );
}

interface TableProps {
  heads: string[];
  whenEmpty: ComponentChildren;
  children: VNode[];
}

export function Table({ heads, whenEmpty, children }: TableProps): VNode {
  if (children.length === 0) return <Empty>{whenEmpty}</Empty>;
  return (
    <div class="scrolls" tabIndex={0} role="group" aria-label={heads.join(', ')}>
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th scope="col">{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Effect({ effect }: { effect: string }): VNode {
  return <Badge tone={effect === 'read' ? 'quiet' : 'wary'}>{effect}</Badge>;
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function Failure({ message }: { message?: string }): VNode | null {
  return message ? (
    <p class="failure" role="alert">
      {message}
    </p>
  ) : null;
}

/** Values as JSON, in which no character can hide. */
export function Fields({ values, notes }: { values: JsonObject; notes?: (name: string) => ComponentChildren }): VNode {
  return (
    <dl class="fields">
      {Object.entries(values).map(([name, value]) => (
        <div>
          <dt>{exactName(name)}</dt>
          <dd>
            {exactValue(value)} {notes?.(name)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A link to its timeline, for a token that may read one. */
export function Conversation({ id, visitorId }: { id: string; visitorId?: string }): VNode {
  const href = useSession().can('audit') ? linkTo('timeline', { conversationId: id, visitorId }) : undefined;
  return (
    <a class="id" href={href} title={id}>
      {id}
    </a>
  );
}

interface ActionProps {
  run: () => Promise<unknown>;
  onFailure?: (message: string | undefined) => void;
  /** Asked first. */
  question?: string;
  kind?: 'primary';
  disabled?: boolean;
  children: ComponentChildren;
}

/** A button that does its work once, however often it is pressed meanwhile. */
export function Action({ run, onFailure, question, kind, disabled, children }: ActionProps): VNode {
  const [busy, setBusy] = useState(false);
  async function press(): Promise<void> {
    if (busy || disabled || (question && !confirm(question))) return;
    setBusy(true);
    onFailure?.(undefined);
    await run().catch(({ message }: Error) => onFailure?.(message));
    setBusy(false);
  }
  return (
    <button type="button" class={kind} aria-disabled={busy || disabled} onClick={() => void press()}>
      {children}
    </button>
  );
}
