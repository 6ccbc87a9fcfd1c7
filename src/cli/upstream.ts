import type { Variables } from '../platform/config/environment.js';
import { namesAnUpstream } from '../platform/config/read-upstream.js';

/** The simulator of docker-compose.yml. The name resolves inside that stack alone. */
export const TRIAL_GATEWAY_URL = 'http://simulator:18790';

/** One that can be reached from here, which the Compose trial's simulator cannot. */
export function hasUpstream(variables: Variables): boolean {
  return namesAnUpstream(variables) && variables.DEWEE_GATEWAY_URL !== TRIAL_GATEWAY_URL;
}
