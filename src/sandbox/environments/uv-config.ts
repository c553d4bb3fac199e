import { delimiter, join } from 'node:path';
import { parse } from 'smol-toml';
import { z } from 'zod';
import type { Environment } from '../../config/settings';
import { type IndexSettings, words } from './index-settings';

const list = z.array(z.string()).optional();
const table = z.object({
  'index-url': z.string().optional(),
  'extra-index-url': list,
  'find-links': list,
  'no-index': z.boolean().optional(),
  'allow-insecure-host': list,
  'https-proxy': z.string().optional(),
  'http-proxy': z.string().optional(),
  index: z
    .array(
      z.object({
        url: z.string(),
        default: z.boolean().optional(),
        explicit: z.boolean().optional(),
      }),
    )
    .optional(),
});
const file = table.extend({ pip: table.optional() });
type Table = z.infer<typeof table>;

/** uv's configuration files outside any project, weakest first. */
export function uvConfigFiles(env: Environment, home: string): string[] {
  if (env.UV_CONFIG_FILE) return [env.UV_CONFIG_FILE];
  if (/^(1|y|yes|t|true|on)$/i.test(env.UV_NO_CONFIG ?? '')) return [];
  return [
    '/etc',
    ...(env.XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter),
    // uv passes over a relative XDG_CONFIG_HOME.
    env.XDG_CONFIG_HOME?.startsWith('/') ? env.XDG_CONFIG_HOME : join(home, '.config'),
  ].map((directory) => join(directory, 'uv', 'uv.toml'));
}

/** What uv will find by itself, given the text of its files (weakest first) and its variables. */
export function uvSettings(files: readonly string[], env: Environment): IndexSettings {
  const config = Object.assign({}, ...files.flatMap(parseTables)) as Table;
  const indexes = config.index?.filter((index) => !index.explicit) ?? [];
  const extraIndexes = [
    ...(words(env.UV_INDEX)?.map(withoutName) ?? []),
    ...(words(env.UV_EXTRA_INDEX_URL) ?? []),
    ...indexes.filter((index) => !index.default).map((index) => index.url),
    ...(config['extra-index-url'] ?? []),
  ];
  return {
    index:
      withoutName(env.UV_DEFAULT_INDEX ?? '') ||
      env.UV_INDEX_URL ||
      (indexes.find((index) => index.default)?.url ?? config['index-url']),
    extraIndexes: extraIndexes.length > 0 ? extraIndexes : undefined,
    findLinks: env.UV_FIND_LINKS ? env.UV_FIND_LINKS.split(',') : config['find-links'],
    noIndex: config['no-index'],
    trustedHosts: words(env.UV_INSECURE_HOST) ?? config['allow-insecure-host'],
    caFile: env.SSL_CERT_FILE || undefined,
    clientCertificate: env.SSL_CLIENT_CERT || undefined,
    proxy:
      env.HTTPS_PROXY ||
      env.https_proxy ||
      env.ALL_PROXY ||
      env.all_proxy ||
      (config['https-proxy'] ?? config['http-proxy']),
    timeoutSeconds: env.UV_HTTP_TIMEOUT || undefined,
  };
}

/**
 * Whether a file asks for builds from source. uv lets that win over `--only-binary`, and has no
 * option to undo it. Judged on the text, so that it holds for a file that only uv can parse.
 */
export function asksForBuilds(text: string): boolean {
  const code = text.replace(/^\s*#.*/gm, '');
  return /\bno-binary(-package)?["']?\s*=(?!\s*(false|\[\s*\]))/.test(code);
}

/** As variables, because any user of the machine can read a process's arguments. */
export function uvVariables(settings: IndexSettings): Environment {
  const timeout = Math.ceil(Number(settings.timeoutSeconds));
  return {
    UV_DEFAULT_INDEX: settings.index,
    UV_EXTRA_INDEX_URL: settings.extraIndexes?.join(' '),
    UV_FIND_LINKS: settings.findLinks?.map((link) => link.replaceAll(',', '%2C')).join(','),
    UV_INSECURE_HOST: settings.trustedHosts?.join(' '),
    SSL_CERT_FILE: settings.caFile,
    SSL_CLIENT_CERT: settings.clientCertificate,
    HTTP_PROXY: settings.proxy,
    HTTPS_PROXY: settings.proxy,
    UV_HTTP_TIMEOUT: timeout > 0 ? String(timeout) : undefined,
  };
}

/** A file that does not parse is left for uv to report. */
function parseTables(text: string): Table[] {
  try {
    const { pip = {}, ...top } = file.parse(parse(text.replace(/^\uFEFF/, '')));
    return [top, pip];
  } catch {
    return [];
  }
}

/** An index may be given as `name=url`. */
function withoutName(index: string): string {
  return index.replace(/^[\w.-]+=/, '');
}
