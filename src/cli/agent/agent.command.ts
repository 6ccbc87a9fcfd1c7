import { Command } from 'commander';
import type { RequestFlags } from './request.js';

const GRANT = ['<grant.json>', 'the grant that the page issued, under "Local agents"'] as const;

export function agentCommand(): Command {
  const agent = new Command('agent')
    .description("use a web page's actions from this machine, with a grant from that page")
    .showHelpAfterError();

  agent
    .command('serve')
    .description("run the bridge that the page and its clients meet at, on the grant's port")
    .argument(...GRANT)
    .action(async (file: string) => (await import('./serve.js')).serveGrant(file));

  agent
    .command('request')
    .description('send one JSON request from standard input through the bridge, once')
    .argument(...GRANT)
    .option('--id <id>', 'the request id; the same id and content never run twice (default: a random one)')
    .option('--timeout <seconds>', 'stop waiting after this long; the action goes on')
    .option('--save <folder>', 'write artifacts to <folder>/<request id>/, and print their paths')
    .addHelpText(
      'after',
      `
Requests:
  {"operation":"context"}
  {"operation":"manifest"}
  {"operation":"action","name":"cancel_order","args":{"order":"A-1042"}}
  {"operation":"result","requestId":"<id>"}

Exit codes: 0 succeeded, 1 bad arguments, 2 no response from the page, 3 the page refused or the action failed.`,
    )
    .action(async (file: string, flags: RequestFlags) => (await import('./request.js')).request(file, flags));

  agent
    .command('mcp')
    .description("offer the page's actions as MCP tools over stdio; runs the bridge unless one is running")
    .argument(...GRANT)
    .action(async (file: string) => (await import('./mcp.js')).mcp(file));

  return agent;
}
