import { z } from 'zod';
import type { SudoMode } from './shell/runs-sudo';

/** Text that goes into a command line, which cannot hold a zero byte. */
export const commandText = z
  .string()
  .min(1)
  .refine((text) => !text.includes('\0'), 'Must not hold a NUL character');

export const alias = commandText.describe('A host alias, from list_hosts');

export const command = commandText.describe('Shell command; may have several lines');

export const cwd = commandText.default('~').describe('Working directory');

export const sudo = z
  .union([z.enum(['auto', 'true', 'false']), z.boolean()])
  .default('auto')
  .transform((mode) => String(mode) as SudoMode)
  .describe(
    'Whether to supply the stored password to sudo. auto: when the command has sudo in it. ' +
      'This does not add sudo to the command',
  );

export const tty = z
  .boolean()
  .default(false)
  .describe('Give the command a terminal, as sudo with requiretty needs');

export const optionalText = z.string().default('');
