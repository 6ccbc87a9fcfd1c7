import type { TurnInput } from '../../page-actions/page-block.js';
import type { ModelAgent, ModelSettings } from '../../platform/config/settings.js';
import { fail, failedCall, type Finding, ok } from '../../platform/finding.js';
import type { Outbound } from '../../platform/http/outbound.js';
import { FoyerError } from '../../protocol/errors.js';
import { DOCTOR, type Examiner } from '../examiner.js';
import type { Answer, Conversation } from '../gateway.js';
import { Prompt } from './prompt.js';
import { Provider } from './provider.js';
import { Reply } from './reply.js';

/** The least that every server accepts. */
const FEWEST_TOKENS = 16;
const GREETING: TurnInput = { text: 'Hello' };
/** A refusal ends in a remedy for the log. A finding has its own. */
const LOGGED_REMEDY = /\. Check (what )?FOYER_MODEL_.*$/;

/** It asks the provider directly, so that no transcript is stored. */
export class ModelExaminer implements Examiner {
  private readonly provider: Provider;

  constructor(
    private readonly settings: ModelSettings,
    outbound: Outbound,
  ) {
    this.provider = new Provider(settings, outbound);
  }

  /** Only a completion shows that the key may use a model: not every server lists them. */
  credential(): Promise<Finding[]> {
    const oneForEachModel = new Map(this.settings.agents.map((agent) => [agent.model, agent]));
    return Promise.all([...oneForEachModel.values()].map((agent) => this.greet(agent)));
  }

  async agents(): Promise<Finding[]> {
    const { agents } = this.settings;
    const overfull = agents.filter((agent) => new Prompt(agent, GREETING).room < 0);
    if (overfull.length === 0) return [ok(`Configured: ${agents.map(({ id }) => id).join(', ')}.`)];
    const remedy = "Shorten the prompt, or raise FOYER_MODEL_CONTEXT_TOKENS or the agent's contextTokens.";
    return overfull.map(({ id }) => fail(`The prompt of ${id} leaves no room for a message.`, remedy));
  }

  async defaultAgent(): Promise<string> {
    return this.settings.defaultAgent;
  }

  async ask(conversation: Conversation, input: TurnInput, signal: AbortSignal): Promise<Answer> {
    const agent = this.settings.agents.find(({ id }) => id === conversation.agent);
    if (!agent) throw new FoyerError('agent_not_allowed');
    const reply = new Reply(() => undefined);
    try {
      for await (const chunk of await this.open(conversation, new Prompt(agent, input), signal)) {
        reply.read(chunk);
        if (reply.full) break;
      }
    } catch (error) {
      throw this.provider.explain(error);
    }
    const rest = reply.close();
    return { content: reply.text + rest, usage: reply.usage };
  }

  private async greet(agent: ModelAgent): Promise<Finding> {
    const conversation = { caller: DOCTOR, agent: agent.id, id: DOCTOR.visitorId };
    const prompt = new Prompt({ ...agent, prompt: 'Be brief.', answerTokens: FEWEST_TOKENS }, GREETING);
    const connection = new AbortController();
    try {
      await this.open(conversation, prompt, connection.signal);
      return ok(`The server accepts a request for the model ${agent.model}.`);
    } catch (error) {
      const remedy = "Check FOYER_MODEL_URL, FOYER_MODEL_API_KEY and the model's name.";
      const finding = failedCall(`Cannot use the model ${agent.model}`, error, remedy);
      return { ...finding, summary: finding.summary.replace(LOGGED_REMEDY, '.') };
    } finally {
      connection.abort();
    }
  }

  private open(conversation: Conversation, prompt: Prompt, signal: AbortSignal): Promise<AsyncIterable<unknown>> {
    return this.provider.open({ conversation, prompt, messages: prompt.messages([]) }, signal);
  }
}
