import { Environment, loadVariables } from '../platform/config/environment.js';
import { serve } from './serve.js';
import { hasUpstream } from './upstream.js';

/** What `npm start` runs. In production a missing upstream is a fault, never a scripted agent. */
export async function start(): Promise<void> {
  const variables = loadVariables();
  const production = new Environment(variables).text('NODE_ENV')?.toLowerCase() === 'production';
  if (production || hasUpstream(variables)) return serve();
  console.log('No upstream is configured for this machine, so the demo is starting.\n');
  return (await import('./demo.js')).demo();
}
