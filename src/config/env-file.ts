import { parse } from 'dotenv';
import { decodeBytes } from '../common/text';
import { definitions } from './definitions';
import type { SettingGroup } from './setting';
import { SettingsError } from './settings';

const SETTING_NAMES = Object.values<SettingGroup>(definitions).flatMap((group) =>
  Object.values(group).map(({ name }) => name),
);

/** The variables of a `.env` in UTF-8 or UTF-16. An error quotes no value, as it may be a secret. */
export function parseEnvFile(bytes: Buffer): Record<string, string> {
  // Not strict: comments and other programs' variables may be in any encoding.
  const text = decodeBytes(bytes);
  const mixed = text.split(/\r\n?|\n/).findIndex((line) => line.includes('\0'));
  if (mixed >= 0) {
    throw new SettingsError([
      `.env: line ${mixed + 1} has zero bytes, as when PowerShell's >> adds UTF-16 to a UTF-8 ` +
        'file. Save the whole file as UTF-8.',
    ]);
  }
  const variables = parse(text);
  const garbled = SETTING_NAMES.filter((name) => variables[name]?.includes('\uFFFD'));
  if (garbled.length === 0) return variables;
  throw new SettingsError(
    garbled.map((name) => `${name}: its value in .env is not UTF-8. Save the file as UTF-8.`),
  );
}
