import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import { z } from 'zod';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import { type IndexSettings, isTrue, words } from './index-settings';

const list = z.array(z.string());
const index = z
  .object({ name: z.string(), default: z.boolean(), explicit: z.boolean(), format: z.string() })
  .partial()
  .extend({ url: z.string() });
const table = z
  .looseObject({
    index: z.array(index),
    'index-url': z.string(),
    'extra-index-url': list,
    'find-links': list,
    'no-index': z.boolean(),
    'allow-insecure-host': list,
  })
  .partial();
export type UvConfig = z.infer<typeof table>;

/** Settings that only uv has, and the variable for each. */
const OTHER_SETTINGS = {
  'index-strategy': 'UV_INDEX_STRATEGY',
  'keyring-provider': 'UV_KEYRING_PROVIDER',
  'exclude-newer': 'UV_EXCLUDE_NEWER',
  'native-tls': 'UV_NATIVE_TLS',
  'system-certs': 'UV_SYSTEM_CERTS',
  offline: 'UV_OFFLINE',
  'http-proxy': 'HTTP_PROXY',
  'https-proxy': 'HTTPS_PROXY',
  'no-proxy': 'NO_PROXY',
};

/** uv's configuration files outside any project, weakest first. */
export function uvConfigFiles(env: Environment, home: string): string[] {
  if (env.UV_CONFIG_FILE) return [resolve(env.UV_CONFIG_FILE)];
  if (isTrue(env.UV_NO_CONFIG)) return [];
  return [
    '/etc',
    ...(env.XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter),
    env.XDG_CONFIG_HOME || join(home, '.config'),
  ].map((directory) => join(directory, 'uv', 'uv.toml'));
}

/** What a uv.toml tells `uv pip`. */
export function parseUvConfig(text: string, path: string): UvConfig {
  let config: UvConfig;
  try {
    const { pip = {}, ...top } = parse(text.replace(/^\uFEFF/, ''));
    config = { ...table.parse(top), ...table.parse(pip) };
  } catch {
    // The parser's own message quotes the file, which may hold credentials.
    throw new SandboxUnavailableError(`${path} is not a valid uv.toml. "uv cache dir" says why.`);
  }
  const beside = (link: string): string =>
    isAbsolute(link) || link.includes(':') ? link : join(dirname(path), link);
  const links = config['find-links']?.map(beside);
  return links ? { ...config, 'find-links': links } : config;
}

/** uv's own settings. An index keeps its name, as `name=url`, by which uv finds credentials. */
export function uvSettings(config: UvConfig, env: Environment): IndexSettings {
  const usable = config.index?.filter(({ explicit }) => !explicit) ?? [];
  const indexes = usable.filter(({ format }) => format !== 'flat');
  const named = ({ name, url }: z.infer<typeof index>): string => (name ? `${name}=${url}` : url);
  const main = indexes.find((entry) => entry.default);
  return {
    index: env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || (main ? named(main) : config['index-url']),
    extraIndexes: joined(
      words(env.UV_INDEX),
      words(env.UV_EXTRA_INDEX_URL),
      indexes.filter((entry) => entry !== main).map(named),
      config['extra-index-url'],
    ),
    findLinks: joined(
      env.UV_FIND_LINKS?.split(',').filter(Boolean),
      config['find-links'],
      usable.filter(({ format }) => format === 'flat').map(({ url }) => url),
    ),
    noIndex: config['no-index'],
    trustedHosts: joined(words(env.UV_INSECURE_HOST), config['allow-insecure-host']),
    caFile: env.SSL_CERT_FILE || undefined,
    clientCertificate: env.SSL_CLIENT_CERT || undefined,
    timeoutSeconds: env.UV_HTTP_TIMEOUT || undefined,
  };
}

export function otherUvVariables(config: UvConfig, env: Environment): Environment {
  return Object.fromEntries(
    Object.entries(OTHER_SETTINGS).map(([key, name]) => [
      name,
      env[name] || env[name.toLowerCase()] || [config[key]].flat().join(','),
    ]),
  );
}

/** As variables, because any user of the machine can read a process's arguments. */
export function uvVariables(settings: IndexSettings): Environment {
  const timeout = Math.ceil(Number(settings.timeoutSeconds));
  return {
    UV_DEFAULT_INDEX: settings.index,
    UV_INDEX: settings.extraIndexes?.join(' '),
    UV_FIND_LINKS: settings.findLinks?.map((link) => link.replaceAll(',', '%2C')).join(','),
    UV_INSECURE_HOST: settings.trustedHosts?.join(' '),
    SSL_CERT_FILE: settings.caFile,
    SSL_CLIENT_CERT: settings.clientCertificate,
    HTTP_PROXY: settings.proxy,
    HTTPS_PROXY: settings.proxy,
    UV_HTTP_TIMEOUT: timeout > 0 ? String(timeout) : undefined,
  };
}

function joined(...lists: (string[] | undefined)[]): string[] | undefined {
  const items = lists.flatMap((items) => items ?? []);
  return items.length > 0 ? items : undefined;
}
