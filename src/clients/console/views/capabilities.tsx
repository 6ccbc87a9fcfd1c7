import type { VNode } from 'preact';
import { Badge, Card, Effect, Table } from './parts.js';

export interface Target {
  project: string;
  environment: string;
  capability: string;
  effect: string;
}

export interface Capability extends Target {
  description?: string;
}

export interface Grant extends Target {
  agent: string;
  audience: 'signed-in' | 'anyone';
  approval: 'none' | 'visitor' | 'operator';
  bind?: Record<string, string>;
  state: 'active' | 'suspended' | 'missing';
}

const AUDIENCES = { 'signed-in': 'for signed-in users', anyone: 'for anyone' };
const APPROVALS = { none: 'no approval', visitor: 'the visitor approves', operator: 'an operator approves' };

const keyOf = ({ project, environment, capability }: Target): string => `${project} ${environment} ${capability}`;

/** A grant whose capability no runner announces is listed all the same. */
export function Capabilities({ capabilities, grants }: { capabilities: Capability[]; grants: Grant[] }): VNode {
  const rows = new Map<string, Capability & { granted: Grant[] }>();
  for (const each of [...capabilities, ...grants])
    if (!rows.has(keyOf(each))) rows.set(keyOf(each), { ...each, granted: [] });
  for (const grant of grants) rows.get(keyOf(grant))?.granted.push(grant);
  return (
    <Card title="Capabilities and grants" note="An agent is offered only what it has been granted.">
      <Table heads={['Capability', 'Where', 'Effect', 'Granted to']} whenEmpty="No runner has announced any.">
        {[...rows.values()].map(({ capability, description, project, environment, effect, granted }) => (
          <tr>
            <td>
              <b>{capability}</b>
              <p class="faint">{description}</p>
            </td>
            <td>
              {project} / {environment}
            </td>
            <td>
              <Effect effect={effect} />
            </td>
            <td>
              {granted.length > 0 ? granted.map((grant) => <Terms {...grant} />) : <span class="faint">Nobody</span>}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Terms({ agent, audience, approval, bind = {}, state }: Grant): VNode {
  const bound = Object.entries(bind).map(([argument, source]) => `${argument} = ${source}`);
  return (
    <div>
      {agent}, {AUDIENCES[audience]} {state !== 'active' && <Badge tone="bad">{state}</Badge>}
      <p class="faint">
        {APPROVALS[approval]} · {bound.join(', ') || 'unscoped'}
      </p>
    </div>
  );
}
