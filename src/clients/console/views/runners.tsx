import type { VNode } from 'preact';
import { moment } from '../format.js';
import { useSession } from '../session.js';
import { useLoad } from '../use-load.js';
import { Capabilities, type Capability, type Grant } from './capabilities.js';
import { type Dispatches, UnknownDispatches } from './dispatches.js';
import { Badge, Card, Failure, Heading, Table } from './parts.js';

const REFRESH_MS = 5000;

interface Runner {
  name: string;
  projects: string[];
  online: boolean;
  capabilities: unknown[];
  joinedAt: string | null;
  revokedAt: string | null;
}

export function Runners(): VNode {
  const { api } = useSession();
  const { data, failure, reload } = useLoad(
    () =>
      Promise.all([
        api.call<{ runners: Runner[] }>('/runners'),
        api.call<{ capabilities: Capability[] }>('/capabilities'),
        api.call<{ grants: Grant[] }>('/grants'),
        api.call<Dispatches>('/dispatches', { query: { status: 'unknown' } }),
      ]),
    api,
    REFRESH_MS,
  );
  return (
    <>
      <Heading title="Runners" note="What the agent can do inside your network. Times are in UTC." />
      <Failure message={failure} />
      {data && (
        <>
          <UnknownDispatches {...data[3]} reload={reload} />
          <Fleet {...data[0]} />
          <Capabilities {...data[1]} {...data[2]} />
        </>
      )}
    </>
  );
}

function Fleet({ runners }: { runners: Runner[] }): VNode {
  return (
    <Card title="Enrolled">
      <Table
        heads={['Runner', 'State', 'Projects', 'Capabilities', 'Last joined']}
        whenEmpty={
          <>
            No runner is enrolled. See <code>foyer runners --help</code>.
          </>
        }
      >
        {runners.map(({ name, projects, online, capabilities, joinedAt, revokedAt }) => (
          <tr>
            <td>
              <b>{name}</b>
            </td>
            <td>
              {revokedAt ? (
                <Badge tone="quiet">revoked</Badge>
              ) : (
                <Badge tone={online ? 'good' : 'bad'}>{online ? 'online' : 'offline'}</Badge>
              )}
            </td>
            <td>{projects.join(', ')}</td>
            <td>{capabilities.length}</td>
            <td class="faint">{joinedAt ? moment(joinedAt) : 'Never'}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
