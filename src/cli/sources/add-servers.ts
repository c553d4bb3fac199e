import { dirname, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { parse as parseEnv } from 'dotenv';
import { isObject } from '../../common/is-object';
import { ApiError, path } from '../../common/rest-client';
import { kindOfAddress } from '../../common/source-address';
import { decodeBytes } from '../../common/text';
import type { SecretSummary } from '../../secrets/secret.dto';
import type { SavedUploadResponse } from '../../tools/api/uploads.dto';
import { replaceKeys } from '../../tools/sources/remote/remote-address';
import type { Context } from '../box-command';
import type { Api } from '../client/api';
import { EXIT, UnreachableError, UsageError } from '../errors';
import { readInput, SELF, userPath } from '../invocation';
import { note, print, withProgress } from '../terminal/output';
import { oneLine } from '../terminal/plain-text';
import { promptHidden } from '../terminal/prompt';
import {
  type ConfiguredServer,
  isSecret,
  pathPlaceholders,
  PLACEHOLDER,
  readEntries,
  readServer,
  sandboxWarnings,
  variableValue,
} from './client-config';
import { UnsupportedError } from './launcher-command';
import { sourceInput } from './source-input';
import { describeSaved, exists, nameTaken, send, type Submission, upload } from './upload';

interface Options extends Pick<Submission, 'prefix' | 'policy' | 'replace' | 'upgrade' | 'dryRun'> {
  /** The name of the one server to add. */
  readonly only?: string;
}

/** Adds each server of an MCP client's settings. One that cannot be taken is named, and the rest go in. */
export async function addServers(
  { api, output }: Context,
  file: string,
  { only, ...options }: Options,
): Promise<void> {
  const entries = readEntries(await readInput(file), file);
  if (only !== undefined && !entries.has(only))
    throw new UsageError(
      `${file} has no server "${only}". It has: ${[...entries.keys()].join(', ')}.`,
    );
  const placeholders = new Placeholders(userPath(file));
  const added: SavedUploadResponse[] = [];
  const skipped: { name: string; reason: string }[] = [];
  for (const [name, entry] of entries) {
    if (only !== undefined && name !== only) continue;
    try {
      const saved = await addServer(api, name, readServer(entry), placeholders, options);
      added.push(saved);
      if (!output.json) print(describeSaved(saved));
    } catch (error) {
      if (
        error instanceof UnreachableError ||
        (error instanceof ApiError && [401, 403].includes(error.status))
      )
        throw error;
      const { message: reason } = error as Error;
      skipped.push({ name, reason });
      note(`Not added: ${oneLine(name)}. ${reason}`, 'yellow');
      if (!(error instanceof UnsupportedError)) process.exitCode = EXIT.failed;
    }
  }
  if (added.length === 0) process.exitCode = EXIT.failed;
  if (output.json) return output.show({ added, skipped }, String);
  if (skipped.length > 0)
    note(`To try one again, with a --prefix or a --policy: ${SELF} add ${file} --name NAME`, 'dim');
}

async function addServer(
  api: Api,
  name: string,
  server: ConfiguredServer,
  placeholders: Placeholders,
  options: Options,
  isQuiet = false,
): Promise<SavedUploadResponse> {
  const isNew = !(await exists(api, name));
  if (!isNew && !options.replace) throw nameTaken(name);
  const secrets = new NewSecrets(
    api,
    name,
    await api.list<SecretSummary>('/secrets'),
    options.dryRun,
  );
  const { variables, ...request } = await requestFor(server, placeholders, secrets);
  // A stored value cannot be read and put back, so the new ones are first tried under other names.
  if (secrets.overwritesAny()) {
    const trial = addServer(api, name, server, placeholders, { ...options, dryRun: true }, true);
    await withProgress(`Trying ${name} with the new secrets`, trial);
  }
  // The file says nothing of the network or of limits, so an upload that is replaced keeps those.
  const kept =
    options.policy ??
    (isNew
      ? {}
      : { ...(await api.get<object>(path`/tools/${name}/policy`)), secrets: [], env: {} });
  const policy = {
    ...kept,
    secrets: [...[kept.secrets ?? []].flat(), ...variables.secrets],
    env: { ...variables.env, ...(isObject(kept.env) && kept.env) },
  };
  const mounts = [kept.mounts ?? []].flat().map((each) => String(isObject(each) && each.target));
  if (!isQuiet) {
    for (const warning of sandboxWarnings(request.args ?? [], variables.env, mounts))
      note(oneLine(`Warning: ${name}: ${warning}`), 'yellow');
  }
  try {
    await secrets.store();
    const submit = isQuiet ? send : upload;
    const saved = await submit(api, { ...options, ...request, name, label: name, policy });
    if (options.dryRun) await secrets.discard();
    return saved;
  } catch (error) {
    await secrets.discard();
    throw error;
  }
}

type Request = Pick<Submission, 'input' | 'args' | 'entry' | 'headers'> & {
  readonly variables: { secrets: string[]; env: Record<string, string> };
};

async function requestFor(
  server: ConfiguredServer,
  placeholders: Placeholders,
  secrets: NewSecrets,
): Promise<Request> {
  const env = await placeholders.environmentOf(server);
  const variables: Request['variables'] = { secrets: [], env: {} };
  // A whole URL, or its host, is filled in. A placeholder further on is usually a key.
  const [, start = '', rest = ''] = /^((?:\w+:\/\/)?[^/]*)(.*)$/s.exec(server.source) ?? [];
  const origin = await placeholders.expand(start, env);
  if (kindOfAddress(origin + rest) === 'remote') {
    const source = replaceKeys(
      origin +
        (await placeholders.expand(rest, env, (key, value) => `\${${secrets.add(key, value)}}`)),
      (key, value) => `\${${secrets.add(key, unescape(value), true)}}`,
    );
    const headers: Record<string, string> = {};
    for (const [header, template] of Object.entries(server.headers ?? {})) {
      const [, scheme = '', value = ''] =
        /^((?:Bearer|Basic|Token) +)?(.*)$/is.exec(await placeholders.expand(template, env)) ?? [];
      headers[header] =
        scheme + (isSecret(header, value) ? `\${${secrets.add(header, value, true)}}` : value);
    }
    return { input: { type: 'address', location: source }, headers, variables };
  }
  if (server.headers) throw new UnsupportedError('Its url is not an http or https URL.');

  for (const [variable, value] of Object.entries(env)) {
    // These describe the client's machine, and would break the sandbox's own.
    if (/^(PATH|HOME|TMPDIR|APPDATA)$/i.test(variable)) continue;
    if (!isSecret(variable, value)) variables.env[variable] = value;
    else variables.secrets.push([...new Set([variable, secrets.add(variable, value)])].join('='));
  }
  const args = [];
  for (const word of server.args ?? []) args.push(await placeholders.expand(word, env));
  const input = sourceInput(origin + (await placeholders.expand(rest, env)));
  return { input, entry: server.entry, args: args.length > 0 ? args : undefined, variables };
}

/** Fills in `${…}` as the file's client would. */
class Placeholders {
  /** The paths, and the answers that have been typed. */
  private readonly known: Map<string, string>;

  constructor(private readonly file: string) {
    this.known = pathPlaceholders(file);
  }

  async environmentOf({ env, envFile }: ConfiguredServer): Promise<Record<string, string>> {
    const stored =
      envFile && (await readInput(resolve(dirname(this.file), await this.expand(envFile))));
    const variables = stored ? parseEnv(decodeBytes(stored)) : {};
    for (const [name, value] of Object.entries(env)) variables[name] = await this.expand(value);
    return variables;
  }

  async expand(
    template: string,
    env: Record<string, string> = {},
    write = (_key: string, value: string): string => value,
  ): Promise<string> {
    const values: string[] = [];
    for (const [, key = ''] of template.matchAll(PLACEHOLDER)) {
      const value =
        this.known.get(key) ??
        (key.startsWith('input:')
          ? await this.ask(key)
          : variableValue(key, { ...process.env, ...env }));
      values.push(write(key.replace(/^(env|input):|:-.*/gs, ''), value));
    }
    return template.replace(PLACEHOLDER, () => values.shift() as string);
  }

  /** VS Code keeps what was typed for an input in its own store. */
  private async ask(key: string): Promise<string> {
    const id = key.slice('input:'.length);
    const variable = variableName(id);
    const answer =
      process.env[variable] ??
      (process.stdin.isTTY
        ? await promptHidden(`Value of ${oneLine(id)} (not shown): `)
        : undefined);
    if (!answer)
      throw new UnsupportedError(
        `It needs the input "${id}". Run this in a terminal, or set the variable ${variable}.`,
      );
    this.known.set(key, answer);
    return answer;
  }
}

function variableName(text: string): string {
  return text
    .toUpperCase()
    .replace(/\W+/g, '_')
    .replace(/^(?=\d)/, '_')
    .slice(0, 120);
}

/** The secrets of one upload. None takes the name of a secret that is anything else's. */
class NewSecrets {
  private readonly values = new Map<string, string>();

  constructor(
    private readonly api: Api,
    private readonly upload: string,
    private readonly stored: readonly SecretSummary[],
    private readonly isTrial = false,
  ) {}

  /** Returns its name: the one wanted if that is free, and else that with the upload's before it. */
  add(wanted: string, value: string, alwaysQualified = false): string {
    const qualified = variableName(`${this.upload}_${wanted}`);
    let name = alwaysQualified ? qualified : variableName(wanted);
    for (let count = 1; !this.isFree(name); count++)
      name = count === 1 ? qualified : `${qualified}_${count}`;
    this.values.set(name, value);
    return name;
  }

  overwritesAny(): boolean {
    return this.stored.some(({ name }) => this.values.has(name));
  }

  async store(): Promise<void> {
    for (const [name, value] of this.values)
      await this.api.send('PUT', path`/secrets/${name}`, { body: { value } });
  }

  /** Deletes those that were not there before. */
  async discard(): Promise<void> {
    for (const name of this.values.keys()) {
      if (this.stored.some((each) => each.name === name)) continue;
      await this.api.send('DELETE', path`/secrets/${name}`).catch(() => undefined);
    }
  }

  private isFree(name: string): boolean {
    const users = this.stored.find((each) => each.name === name)?.used_by;
    const isOwn = !this.isTrial && users?.length === 1 && users[0] === this.upload;
    return !this.values.has(name) && (users === undefined || isOwn);
  }
}
