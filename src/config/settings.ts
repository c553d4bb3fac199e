import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { definitions } from './definitions';
import type { SettingGroup, ValuesOf } from './setting';

type Definitions = typeof definitions;
type Values = { readonly [Group in keyof Definitions]: ValuesOf<Definitions[Group]> };
export type Environment = Readonly<Record<string, string | undefined>>;

/** Where the two HTTP ports listen. */
export interface Listen {
  readonly host: string;
  readonly mcpPort: number;
  readonly adminPort: number;
}

export interface Paths {
  readonly config: string;
  readonly logs: string;
  readonly data: string;
  readonly cache: string;
}

/** The validated environment, and the token by which it is injected. */
export abstract class Settings implements Values {
  abstract readonly general: Values['general'];
  abstract readonly access: Values['access'];
  abstract readonly oauth: Values['oauth'];
  abstract readonly activity: Values['activity'];
  abstract readonly traces: Values['traces'];
  abstract readonly gateway: Values['gateway'];
  abstract readonly storage: Values['storage'];
  abstract readonly sandbox: Values['sandbox'];
  abstract readonly e2b: Values['e2b'];
  abstract readonly limits: Values['limits'];
  abstract readonly approvals: Values['approvals'];
  abstract readonly hostops: Values['hostops'];
  abstract readonly llms: Values['llms'];
  abstract readonly home: string;
  abstract readonly paths: Paths;
  /** Absent over stdio, which opens no port. */
  abstract readonly listen?: Listen;
}

export class SettingsError extends Error {
  constructor(problems: string[]) {
    super(['Bad settings:', ...problems].join('\n  '));
  }
}

/** Reads every setting, and names all the bad ones at once. An empty value counts as unset. */
export function readSettings(env: Environment, listen?: Listen): Settings {
  const problems: string[] = [];
  const values = Object.fromEntries(
    Object.entries(definitions).map(([name, group]) => [name, readGroup(group, env, problems)]),
  ) as Values;
  if (problems.length > 0) throw new SettingsError(problems);

  const home = homeDirectory(env);
  const paths = {
    config: join(home, 'config'),
    logs: join(home, 'logs'),
    data: join(home, 'data'),
    cache: values.general.cacheDir ?? join(home, 'data', 'cache'),
  };
  return { ...values, home, paths, listen };
}

export function homeDirectory(env: Environment): string {
  const { home } = definitions.general;
  const xdg = env.XDG_DATA_HOME;
  const dataHome = xdg && isAbsolute(xdg) ? xdg : join(homedir(), '.local', 'share');
  return home.read(env[home.name]?.trim() || undefined) ?? join(dataHome, 'mcp-box');
}

function readGroup(group: SettingGroup, env: Environment, problems: string[]): object {
  const values: Record<string, unknown> = {};
  for (const [key, setting] of Object.entries(group)) {
    const text = env[setting.name]?.trim() || undefined;
    try {
      values[key] = setting.read(text);
    } catch (error) {
      const shown = setting.secret ? '' : `=${JSON.stringify(text)}`;
      problems.push(`${setting.name}${shown}: ${(error as Error).message}`);
    }
  }
  return values;
}
