import type { Capability, Target } from '../catalogue.js';

export const AUDIENCES = ['signed-in', 'anyone'] as const;
export const APPROVERS = ['none', 'visitor', 'operator'] as const;
/** `suspended`: the capability's effect or schema has changed. `missing`: no runner announces it. */
export const GRANT_STATES = ['active', 'suspended', 'missing'] as const;

/** Argument → `subject` or `claims.<name>`. */
export type Bind = Record<string, string>;

/** Lets one agent call one capability in chat. */
export interface Grant extends Target {
  id: string;
  agent: string;
  /** What the agent calls it. */
  name: string;
  audience: (typeof AUDIENCES)[number];
  approval: (typeof APPROVERS)[number];
  /** Empty for an unscoped grant. */
  bind: Bind;
  /** As it was when the grant was made. */
  effect: string;
  state: (typeof GRANT_STATES)[number];
  /** As its runner announces it now. */
  announced?: Capability;
}

export type ActiveGrant = Grant & { announced: Capability };

export const isActive = (grant: Grant): grant is ActiveGrant => grant.state === 'active';
