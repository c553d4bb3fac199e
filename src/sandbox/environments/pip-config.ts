import { delimiter, join } from 'node:path';
import type { Environment } from '../../config/settings';
import { type IndexSettings, isTrue, words } from './index-settings';

/** pip's configuration files, weakest first. */
export function pipConfigFiles(env: Environment, home: string, prefixes: string[]): string[] {
  if (env.PIP_CONFIG_FILE === '/dev/null') return [];
  const system = (env.XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter);
  const user = [
    join(home, '.pip'),
    join(env.XDG_CONFIG_HOME || join(home, '.config'), 'pip'),
    join(home, 'Library', 'Application Support', 'pip'),
  ];
  const directories = [
    ...system.map((directory) => join(directory, 'pip')),
    '/etc',
    ...(env.PIP_CONFIG_FILE ? [] : user),
    ...prefixes,
  ];
  const files = directories.map((directory) => join(directory, 'pip.conf'));
  return env.PIP_CONFIG_FILE ? [...files, env.PIP_CONFIG_FILE] : files;
}

/** What `pip install` would use, given the text of its files (weakest first) and its variables. */
export function pipSettings(files: readonly string[], env: Environment): IndexSettings {
  const values = new Map(files.flatMap(parseIni));
  const get = (option: string): string | undefined =>
    env[`PIP_${option.toUpperCase().replaceAll('-', '_')}`] ||
    values.get(`install.${option}`) ||
    values.get(`global.${option}`) ||
    undefined;
  const noIndex = get('no-index');
  return {
    index: get('index-url'),
    extraIndexes: words(get('extra-index-url')),
    findLinks: words(get('find-links')),
    noIndex: noIndex === undefined ? undefined : isTrue(noIndex),
    trustedHosts: words(get('trusted-host')),
    caFile: get('cert') ?? (env.REQUESTS_CA_BUNDLE || env.CURL_CA_BUNDLE || undefined),
    clientCertificate: get('client-cert'),
    proxy: get('proxy'),
    timeoutSeconds: get('timeout') ?? get('default-timeout'),
  };
}

export function pipVariables(settings: IndexSettings): Environment {
  // uv may give an index as `name=url`.
  const withoutName = (index: string): string => index.replace(/^[\w.-]+=/, '');
  return {
    PIP_INDEX_URL: settings.index && withoutName(settings.index),
    PIP_EXTRA_INDEX_URL: settings.extraIndexes?.map(withoutName).join(' '),
    PIP_FIND_LINKS: settings.findLinks?.join(' '),
    PIP_NO_INDEX: settings.noIndex ? '1' : undefined,
    PIP_TRUSTED_HOST: settings.trustedHosts?.join(' '),
    PIP_CERT: settings.caFile,
    PIP_CLIENT_CERT: settings.clientCertificate,
    PIP_PROXY: settings.proxy,
    PIP_TIMEOUT: settings.timeoutSeconds,
  };
}

/** Python's INI format, in which a deeper indent continues a value. Keys are `section.option`. */
function parseIni(text: string): [string, string][] {
  const entries: [string, string][] = [];
  let section = '';
  let keyIndent = Infinity;
  for (const raw of text.replace(/^\uFEFF/, '').split('\n')) {
    const line = raw.trim();
    if (line === '' || /^[#;]/.test(line)) continue;
    const indent = raw.search(/\S/);
    const last = entries.at(-1);
    const [, header] = /^\[(.+)\]/.exec(line) ?? [];
    const [, option, value = ''] = /^(?:--)?([^=:]+)[=:](.*)$/s.exec(line) ?? [];
    if (last && indent > keyIndent) {
      last[1] = `${last[1]}\n${line}`.trim();
    } else if (header) {
      section = header;
      keyIndent = Infinity;
    } else if (option) {
      const name = option.trim().toLowerCase().replaceAll('_', '-');
      entries.push([`${section}.${name}`, value.trim()]);
      keyIndent = indent;
    }
  }
  return entries;
}
