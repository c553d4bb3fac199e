import { existsSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import { z } from 'zod';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import { type IndexSettings, isTrue, words } from './index-settings';

const list = z.array(z.string());
const index = z.looseObject({
  url: z.string(),
  name: z.string().optional(),
  default: z.boolean().optional(),
  explicit: z.boolean().optional(),
  format: z.string().optional(),
});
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
type UvIndex = z.infer<typeof index>;

/** A uv.toml. For `uv pip`, its `[pip]` table comes before its top level. */
export interface UvConfigFile {
  readonly top: UvConfig;
  readonly pip: UvConfig;
}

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

/** uv's configuration files outside any project: the user's, and the first of the system's. */
export function uvConfigFiles(env: Environment, home: string): string[] {
  if (env.UV_CONFIG_FILE) return [resolve(env.UV_CONFIG_FILE)];
  if (isTrue(env.UV_NO_CONFIG)) return [];
  const fileIn = (directory: string): string => resolve(directory, 'uv', 'uv.toml');
  const directories = [...(env.XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter), '/etc'];
  const system = directories.filter(Boolean).map(fileIn).find(existsSync);
  return [fileIn(env.XDG_CONFIG_HOME || join(home, '.config')), ...(system ? [system] : [])];
}

export function parseUvConfig(text: string, path: string): UvConfigFile {
  const beside = (link: string): string =>
    isAbsolute(link) || link.includes(':') ? link : join(dirname(path), link);
  const read = (given: unknown): UvConfig => {
    const config = table.parse(given);
    config.index &&= config.index.map((entry) => ({ ...entry, url: beside(entry.url) }));
    config['index-url'] &&= beside(config['index-url']);
    config['extra-index-url'] &&= config['extra-index-url'].map(beside);
    config['find-links'] &&= config['find-links'].map(beside);
    return config;
  };
  try {
    const { pip = {}, ...top } = parse(text.replace(/^\uFEFF/, ''));
    return { top: read(top), pip: read(pip) };
  } catch {
    // The parser's own message quotes the file, which may hold credentials.
    throw new SandboxUnavailableError(`${path} is not a valid uv.toml. "uv cache dir" says why.`);
  }
}

/** Merges as uv does, highest priority first: lists are concatenated, and otherwise the first value wins. */
export function combineUvConfigs(files: readonly UvConfigFile[]): UvConfig {
  const combined = new Map<string, unknown>();
  for (const config of [...files.map(({ pip }) => pip), ...files.map(({ top }) => top)]) {
    for (const [key, value] of Object.entries(config)) {
      const earlier = combined.get(key);
      combined.set(key, Array.isArray(earlier) ? earlier.concat(value) : (earlier ?? value));
    }
  }
  return Object.fromEntries(combined);
}

/** In uv's order. Of several with one name, or of several defaults, only the first counts. */
export function uvIndexes(config: UvConfig): UvIndex[] {
  const all: UvIndex[] = [
    ...(config.index ?? []),
    ...(config['extra-index-url'] ?? []).map((url) => ({ url })),
    ...(config['index-url'] ? [{ url: config['index-url'], default: true }] : []),
  ];
  const distinct = all.filter(
    (entry) => !entry.name || entry === all.find(({ name }) => name === entry.name),
  );
  const main = distinct.find((entry) => entry.default);
  return distinct.filter((entry) => !entry.default || entry === main);
}

/** uv's own settings. An index keeps its name, as `name=url`, by which uv finds credentials. */
export function uvSettings(config: UvConfig, env: Environment): IndexSettings {
  const usable = uvIndexes(config).filter(({ explicit }) => !explicit);
  const indexes = usable.filter(({ format }) => format !== 'flat');
  const named = ({ name, url }: UvIndex): string => (name ? `${name}=${url}` : url);
  const main = indexes.find((entry) => entry.default);
  return {
    index: env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || (main && named(main)),
    extraIndexes: joined(
      words(env.UV_INDEX),
      words(env.UV_EXTRA_INDEX_URL),
      indexes.filter((entry) => entry !== main).map(named),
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
