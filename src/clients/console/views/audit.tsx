import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditRecord } from '../../../protocol/audit.js';
import { moment } from '../format.js';
import { linkTo, type Query } from '../route.js';
import { useEvents } from '../use-events.js';
import { Details, Gist } from './event.js';
import { Action, Conversation, Failure, Heading, Table } from './parts.js';

const PAGE_ROWS = 50;
const HEADS = ['Time', 'Event', 'Summary', 'Agent', 'Conversation', 'Visitor'];
const FILTERS = [
  { name: 'type', label: 'Type', placeholder: 'Such as turn.ended' },
  { name: 'agent', label: 'Agent' },
  { name: 'conversationId', label: 'Conversation' },
  { name: 'visitorId', label: 'Visitor' },
  { name: 'subject', label: 'User', placeholder: "Your site's id for them" },
  { name: 'from', label: 'From', type: 'datetime-local' as const },
  { name: 'to', label: 'Until', type: 'datetime-local' as const },
];

export function Audit({ query }: { query: Query }): VNode {
  // A user's id stays out of the address, and so out of the browser's history.
  const [typed, setTyped] = useState<{ subject?: string; link?: string; round: number }>({ round: 0 });
  const link = linkTo('audit', query);
  const filters: Query = { ...query, subject: typed.link === link ? typed.subject : undefined };

  function search(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const { subject, ...rest } = Object.fromEntries(
      FILTERS.map(({ name }) => [name, (form.get(name) as string).trim()]),
    );
    const next = linkTo('audit', rest);
    history.pushState(null, '', next);
    dispatchEvent(new HashChangeEvent('hashchange'));
    setTyped({ subject, link: next, round: typed.round + 1 });
  }

  return (
    <>
      <Heading title="Audit" note="Newest first. Times are in UTC. Each search is itself recorded." />
      <form class="card filters" role="search" onSubmit={search}>
        {FILTERS.map(({ label, ...field }) => (
          <label>
            {label}
            <Filter {...field} given={filters[field.name] ?? ''} />
          </label>
        ))}
        <button class="primary">Search</button>
      </form>
      <Results key={`${link} ${typed.round}`} filters={filters} />
    </>
  );
}

/** What is being typed stays until the search itself changes. */
function Filter({ given, ...field }: { given: string; name: string }): VNode {
  const [draft, setDraft] = useState({ given, text: given });
  if (draft.given !== given) setDraft({ given, text: given });
  return (
    <input
      {...field}
      value={draft.text}
      spellcheck={false}
      autocomplete="off"
      onInput={({ currentTarget }) => setDraft({ given, text: currentTarget.value })}
    />
  );
}

function Results({ filters }: { filters: Query }): VNode {
  const { events, failure, loadOlder } = useEvents(filters, PAGE_ROWS);
  return (
    <>
      {events && (
        <section class="card events" aria-label="Events">
          <Table heads={HEADS} whenEmpty="No event matches.">
            {events.map((event) => (
              <Row key={event.id} event={event} />
            ))}
          </Table>
        </section>
      )}
      <Failure message={failure} />
      {loadOlder && <Action run={loadOlder}>Show older events</Action>}
    </>
  );
}

function Row({ event }: { event: AuditRecord }): VNode {
  const [open, setOpen] = useState(false);
  const { at, type, agent, conversationId, visitorId } = event;
  return (
    <>
      <tr>
        <td class="faint">{moment(at)}</td>
        <td>
          <button class="opens" aria-expanded={open} onClick={() => setOpen(!open)}>
            {type}
          </button>
        </td>
        <td>
          <Gist event={event} />
        </td>
        <td>{agent}</td>
        <td>{conversationId && <Conversation id={conversationId} visitorId={visitorId} />}</td>
        <td>
          {visitorId && (
            <a class="id" href={linkTo('audit', { visitorId })} title={visitorId}>
              {visitorId}
            </a>
          )}
        </td>
      </tr>
      {open && (
        <tr class="opened">
          <td colSpan={HEADS.length}>
            <Details event={event} />
          </td>
        </tr>
      )}
    </>
  );
}
