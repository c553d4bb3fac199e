import { constants } from 'node:fs';
import { access, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parse } from 'dotenv';
import { followLinks, ignoreMissing, makeDirectory, replaceFile } from '../../common/disk';
import { decodeBytes } from '../../common/text';
import { definitions } from '../../config/definitions';
import { parseEnvFile } from '../../config/env-file';
import type { SettingGroup } from '../../config/setting';
import { readSettings, type Settings } from '../../config/settings';
import { ENV_FILE } from '../with-store';
import type { LeaveOut } from './full-format';

export type Variables = Record<string, string>;

const { general, sandbox, hostops, storage, access: accessGroup } = definitions;
const SETTINGS = Object.values<SettingGroup>(definitions).flatMap((group) => Object.values(group));
/** The backup has these as files. */
const KEYS = [accessGroup.adminKey, storage.encryptionKey, storage.newEncryptionKey].map(
  ({ name }) => name,
);
/** Restoring these would point the new server at the old one's database and directories. */
const OF_THE_MACHINE = [
  ...Object.values<SettingGroup[string]>(storage),
  ...[general.home, general.cacheDir, general.command, sandbox.python],
  ...[hostops.configFile, hostops.managedConfigFile, hostops.knownHostsFile],
  ...[hostops.secretDir, hostops.debugLog],
].map(({ name }) => name);

function isOfTheMachine(name: string): boolean {
  return OF_THE_MACHINE.includes(name) || /^PG[A-Z]/.test(name);
}

/** The settings that are in force here, and the other variables of `.env`. */
export async function exportSettings(withKeys: boolean, leaveOut: LeaveOut): Promise<Variables> {
  const inFile = parseEnvFile((await readFile(ENV_FILE).catch(ignoreMissing)) ?? Buffer.alloc(0));
  const names = new Set([...SETTINGS.map(({ name }) => name), ...Object.keys(inFile)]);
  const variables: Variables = {};
  const local: string[] = [];
  const secret: string[] = [];
  for (const name of names) {
    const value = process.env[name];
    if (!value?.trim() || KEYS.includes(name)) continue;
    // Another program's variable may hold a password, as the address of a package index does.
    const isPublic = SETTINGS.some((each) => each.name === name && !each.secret);
    if (isOfTheMachine(name)) local.push(name);
    else if (isPublic || withKeys) variables[name] = value;
    else secret.push(name);
  }
  if (local.length > 0) leaveOut(`the settings for this machine and store: ${local.join(', ')}`);
  if (secret.length > 0)
    leaveOut(`the variables that may be secret (--with-keys adds them): ${secret.join(', ')}`);
  return variables;
}

/** The lines that an import adds to `.env`. A variable that this machine sets stays as it is. */
export class SettingsRestore {
  private readonly lines: string[] = [];
  private readonly kept: string[] = [];

  /** Throws where a server would not start with the result. */
  constructor(variables: Variables) {
    const added: Variables = {};
    for (const [name, value] of Object.entries(variables)) {
      const present = process.env[name];
      if (isOfTheMachine(name) || KEYS.includes(name) || present === value) continue;
      if (present?.trim()) {
        this.kept.push(name);
      } else {
        this.lines.push(envLine(name, value));
        added[name] = value;
      }
    }
    readSettings({ ...process.env, ...added });
  }

  /** Returns what to tell the operator. */
  async apply({ paths }: Settings): Promise<string[]> {
    const notes = [];
    if (this.kept.length > 0)
      notes.push(`Kept this machine's own value of ${this.kept.join(', ')}.`);
    if (this.lines.length === 0) return notes;
    const file = await followLinks(ENV_FILE);
    const text = this.lines.join('');
    if (await isWritable(dirname(file))) {
      await replaceFile(file, Buffer.concat([await linesOf(file), Buffer.from(text)]));
      return [...notes, `Added to ${ENV_FILE}: ${this.lines.length} settings.`];
    }
    const other = join(paths.config, 'imported.env');
    await makeDirectory(paths.config);
    await replaceFile(other, text);
    return [...notes, `${ENV_FILE} cannot be written. Give the server the settings in ${other}.`];
  }
}

/** dotenv has no escapes for quotes, so this takes the first spelling that it reads back the same. */
function envLine(name: string, value: string): string {
  const line = (/^[\w,.:/@+-]*$/.test(value) ? [''] : ["'", '"', '`', ''])
    .map((quote) => `${name}=${quote}${value}${quote}\n`)
    .find((each) => {
      const parsed = parse(each);
      return parsed[name] === value && Object.keys(parsed).length === 1 && !each.includes('\0');
    });
  if (line) return line;
  throw new Error(`its variable ${JSON.stringify(name)} cannot be written in a .env file`);
}

/** The file in a form to which UTF-8 lines can be added. */
async function linesOf(file: string): Promise<Buffer> {
  const stored = (await readFile(file).catch(ignoreMissing)) ?? Buffer.alloc(0);
  const bytes = stored.includes(0) ? Buffer.from(decodeBytes(stored)) : stored;
  const isWhole = bytes.length === 0 || bytes.at(-1) === 0x0a;
  return isWhole ? bytes : Buffer.concat([bytes, Buffer.from('\n')]);
}

function isWritable(directory: string): Promise<boolean> {
  return access(directory, constants.W_OK).then(
    () => true,
    () => false,
  );
}
