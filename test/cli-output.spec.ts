import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { FOYER } from './cli-support.js';
import { scratchFolder } from './support/process.js';

const INIT = [FOYER, 'init', '--simulator', '--origin', 'https://shop.example'];

test('a command whose output meets a full disk says so, and fails', () => {
  const full = openSync('/dev/full', 'w');
  const cwd = scratchFolder('output').path;
  const { status, stderr } = spawnSync(process.execPath, INIT, { cwd, stdio: ['ignore', full], encoding: 'utf8' });
  closeSync(full);
  expect([status, stderr]).toEqual([1, 'The output could not be written (ENOSPC).\n']);
});

test('a reader that leaves early is no failure', async () => {
  const command = spawn(process.execPath, INIT, { cwd: scratchFolder('output').path });
  command.stdout.destroy();
  expect(await once(command, 'close')).toEqual([0, null]);
});
