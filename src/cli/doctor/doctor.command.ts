import { Command } from 'commander';
import { collect } from '../collect.js';
import type { DoctorFlags } from './doctor.js';

export function doctorCommand(): Command {
  return new Command('doctor')
    .description('check the settings, stores, upstream and login, and say how to mend what is wrong')
    .option('--url <url>', "Foyer's public address, to see whether a proxy buffers streams")
    .option('-a, --agent <id>', 'the agent that is asked to call an action (default: the default agent)')
    .option('--no-action', 'do not ask an agent to call an action, which costs one turn')
    .option('-H, --header <line>', "a signed-in user's 'Name: value', for the login check; may be repeated", collect)
    .option('--json', 'print JSON')
    .addHelpText('after', '\nRun it where Foyer runs, with the same settings. It exits with 1 if a check failed.')
    .action(async (flags: DoctorFlags) => (await import('./doctor.js')).doctor(flags));
}
