import { isAbsolute } from 'node:path';
import { attempt } from '../common/attempt';
import { definitions } from '../config/definitions';
import type { Setting, SettingGroup } from '../config/setting';
import { optional } from '../config/setting';
import type { Environment } from '../config/settings';
import { path, text } from '../config/parsers';

export interface StdioEnvironment {
  readonly env: Record<string, string>;
  /** The names of the secret variables, whose values are withheld. */
  readonly secrets: string[];
}

// Over stdio there is no port, no key and no session.
const { access, oauth, general, gateway, ...others } = definitions;
const { home, command, ...generalSettings } = general;

/** Other programs' variables that affect how the database, sites and package indexes are reached. */
const FOREIGN_PATHS = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'PGSSLROOTCERT',
  'PGSSLCERT',
  'PGSSLKEY',
];
const FOREIGN_TEXTS = ['PGSSLMODE', 'HTTPS_PROXY', 'https_proxy', 'NO_PROXY', 'no_proxy'];

const SETTINGS: readonly Setting<unknown>[] = [
  gateway.toolsets,
  ...Object.values<SettingGroup>({ generalSettings, ...others }).flatMap(
    Object.values<Setting<unknown>>,
  ),
  ...FOREIGN_PATHS.map((name) => optional(name, path, '')),
  ...FOREIGN_TEXTS.map((name) => optional(name, text, '')),
];

/** As in `http://user:password@proxy`, with or without the scheme. */
const HAS_LOGIN = /^(\w+:\/\/[^/]*|[^/:]+:[^/]*)@/;

/**
 * What `mcp-box stdio` must be given to have the settings of the running server. It reads the `.env`
 * of the home by itself, so only what differs from that is needed.
 */
export function stdioEnvironment(running: Environment, homeFile: Environment): StdioEnvironment {
  const env: Record<string, string> = {};
  const secrets: string[] = [];
  for (const setting of SETTINGS) {
    const { name } = setting;
    const value = running[name]?.trim() ?? '';
    const exact = withAbsolutePath(setting, value);
    // An empty value counts as unset, and so undoes a line of the file.
    if (exact === (homeFile[name]?.trim() ?? '')) continue;
    if (value && (setting.secret || HAS_LOGIN.test(value))) secrets.push(name);
    else env[name] = exact;
  }
  return { env, secrets };
}

/** A client starts the server in another directory. */
function withAbsolutePath(setting: Setting<unknown>, value: string): string {
  const parsed = value && attempt(() => setting.read(value));
  return typeof parsed === 'string' && isAbsolute(parsed) ? parsed : value;
}
