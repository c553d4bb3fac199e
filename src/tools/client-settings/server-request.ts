import { unescape } from 'node:querystring';
import { kindOfAddress } from '../../common/source-address';
import { replaceKeys } from '../sources/remote/remote-address';
import type { SourceRequest } from '../sources/source-request.dto';
import { type ConfiguredServer, isSecret, PLACEHOLDER } from './client-config';
import { UnsupportedError } from './launcher-command';
import type { NewSecrets } from './new-secrets';

type Texts = Readonly<Record<string, string>>;

/** Supplies the values that the client would read from its own machine. Throws `UnsupportedError`. */
export interface Placeholders {
  /** For `${key}`. `env` holds the server's own variables. */
  valueOf(key: string, env: Texts): string | Promise<string>;
  readEnvFile(path: string): Texts | Promise<Texts>;
}

export interface ServerRequest extends Pick<
  SourceRequest,
  'source' | 'args' | 'entry' | 'headers'
> {
  /** For its policy. */
  readonly variables: { secrets: string[]; env: Record<string, string> };
}

/** Builds the request that adds a server from a client's settings. Its credentials go into `secrets`. */
export async function requestFor(
  server: ConfiguredServer,
  placeholders: Placeholders,
  secrets: NewSecrets,
): Promise<ServerRequest> {
  const env = await environmentOf(server, placeholders);
  const filled = (template: string, write?: Writer): Promise<string> =>
    expand(template, placeholders, env, write);
  const variables: ServerRequest['variables'] = { secrets: [], env: {} };
  // A placeholder for the whole URL or its host is filled in. One in the path or query is usually a key.
  const [, start = '', rest = ''] = /^((?:\w+:\/\/)?[^/]*)(.*)$/s.exec(server.source) ?? [];
  const origin = await filled(start);
  if (kindOfAddress(origin + rest) === 'remote') {
    const source = origin + (await filled(rest, (key, value) => `\${${secrets.add(key, value)}}`));
    const headers: Record<string, string> = {};
    for (const [header, template] of Object.entries(server.headers ?? {}))
      headers[header] = await filled(template);
    return { ...withoutCredentials(source, headers, secrets), variables };
  }
  if (server.headers) throw new UnsupportedError('Its url is not an http or https URL.');

  for (const [variable, value] of Object.entries(env)) {
    // These describe the client's machine, and would break the sandbox's own.
    if (/^(PATH|HOME|TMPDIR|APPDATA)$/i.test(variable)) continue;
    if (isSecret(variable, value)) variables.secrets.push(secrets.bind(variable, value));
    else variables.env[variable] = value;
  }
  const args = [];
  for (const word of server.args ?? []) args.push(await filled(word));
  const source = origin + (await filled(rest));
  return { source, entry: server.entry, args: args.length > 0 ? args : undefined, variables };
}

/** Moves the credentials in a remote server's URL and headers into `secrets`. */
export function withoutCredentials(
  url: string,
  headers: Texts,
  secrets: NewSecrets,
): Pick<SourceRequest, 'source' | 'headers'> {
  const reference = (name: string, value: string): string =>
    `\${${secrets.add(name, value, true)}}`;
  const source = replaceKeys(url, (key, value) => reference(key, unescape(value)));
  const entries = Object.entries(headers).map(([header, text]): [string, string] => {
    const [, scheme = '', value = ''] = /^((?:Bearer|Basic|Token) +)?(.*)$/is.exec(text) ?? [];
    const staysPlain =
      !isSecret(header, value) || /\$\{\w+\}/.test(value) || /^mcp-protocol-version$/i.test(header);
    return [header, staysPlain ? text : scheme + reference(header, value)];
  });
  return { source, headers: Object.fromEntries(entries) };
}

async function environmentOf(
  { env, envFile }: ConfiguredServer,
  placeholders: Placeholders,
): Promise<Texts> {
  const variables = {
    ...(envFile && (await placeholders.readEnvFile(await expand(envFile, placeholders)))),
  };
  for (const [name, value] of Object.entries(env))
    variables[name] = await expand(value, placeholders);
  return variables;
}

type Writer = (key: string, value: string) => string;

async function expand(
  template: string,
  placeholders: Placeholders,
  env: Texts = {},
  write: Writer = (_key, value) => value,
): Promise<string> {
  const values: string[] = [];
  for (const [, key = ''] of template.matchAll(PLACEHOLDER)) {
    const value = await placeholders.valueOf(key, env);
    values.push(write(key.replace(/^(env|input):|:-.*/gs, ''), value));
  }
  return template.replace(PLACEHOLDER, () => values.shift() as string);
}
