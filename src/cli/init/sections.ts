import { randomBytes } from 'node:crypto';
import { TRIAL_GATEWAY_URL } from '../upstream.js';
import type { Section, Values } from './env-file.js';
import type { Answers } from './interview.js';

/** Those of the answered sections, which a later `init --force` takes away with their settings. */
export const ANSWER_COMMENTS = {
  gateway: 'The gateway, and the agents that visitors may talk to.',
  ccp: 'The CCP integration, which decides what agents visitors may talk to.',
  simulator: "The Compose stack's simulator, whose agent is scripted. `foyer init --force` sets a real upstream.",
  model: 'The model. For prompts of your own, set FOYER_AGENTS_DIR to a folder of Markdown files.',
  origins: 'The sites whose pages may use the chat, separated by commas.',
};

/** Hex, which is safe in a URL and cannot be taken for a flag. */
const freshSecret = (): string => randomBytes(32).toString('hex');

function trialValues(): Values {
  return {
    DEWEE_GATEWAY_URL: TRIAL_GATEWAY_URL,
    DEWEE_GATEWAY_TOKEN: freshSecret(),
    DEWEE_AGENTS: 'support,sales',
    COMPOSE_PROFILES: 'trial',
  };
}

export function answeredSections({ upstream, values }: Answers): Section[] {
  const { DEWEE_ALLOWED_ORIGINS = '', ...upstreamValues } = values;
  return [
    { comment: ANSWER_COMMENTS[upstream], values: upstream === 'simulator' ? trialValues() : upstreamValues },
    { comment: ANSWER_COMMENTS.origins, values: { DEWEE_ALLOWED_ORIGINS } },
  ];
}

/** What is written once and then left alone, without whatever `existing` already sets. */
export function lastingSections(existing: Values): Section[] {
  const sections: Section[] = [
    {
      comment: "What visitors see of the agent's work. Tools: full, names or none.",
      values: { FOYER_SHOW_THINKING: 'false', FOYER_SHOW_TOOLS: 'names' },
    },
    {
      comment: 'Signs visitor tokens and opens the keys in the database. Back it up with the database.',
      values: { DEWEE_WEBCHAT_SECRET: freshSecret() },
    },
    {
      comment: 'name=token for the admin routes. The audit log records the name.',
      values: { FOYER_ADMIN_TOKENS: `admin=${freshSecret()}` },
    },
    {
      comment: 'For docker-compose.yml. Postgres takes its password only when its volume is new.',
      values: { POSTGRES_PASSWORD: freshSecret(), REDIS_PASSWORD: freshSecret() },
    },
  ];
  return sections.flatMap(({ comment, values }) => {
    const unset = Object.entries(values).filter(([name]) => !existing[name]?.trim());
    return unset.length > 0 ? [{ comment, values: Object.fromEntries(unset) }] : [];
  });
}
