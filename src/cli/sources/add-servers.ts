import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { isObject } from '../../common/is-object';
import { ApiError, path } from '../../common/rest-client';
import { decodeBytes } from '../../common/text';
import type { SecretSummary } from '../../secrets/secret.dto';
import type { SavedUploadResponse } from '../../tools/api/uploads.dto';
import {
  type ConfiguredServer,
  readEntries,
  readServer,
  sandboxWarnings,
  variableValue,
} from '../../tools/client-settings/client-config';
import { UnsupportedError } from '../../tools/client-settings/launcher-command';
import { NewSecrets, variableName } from '../../tools/client-settings/new-secrets';
import { type Placeholders, requestFor } from '../../tools/client-settings/server-request';
import type { Context } from '../box-command';
import type { Api } from '../client/api';
import { EXIT, UnreachableError, UsageError } from '../errors';
import { readInput, SELF, userPath } from '../invocation';
import { note, print, withProgress } from '../terminal/output';
import { oneLine } from '../terminal/plain-text';
import { promptHidden } from '../terminal/prompt';
import { sourceInput } from './source-input';
import { describeSaved, exists, nameTaken, send, type Submission, upload } from './upload';

interface Options extends Pick<Submission, 'prefix' | 'policy' | 'replace' | 'upgrade' | 'dryRun'> {
  /** The name of the one server to add. */
  readonly only?: string;
}

/** Adds each server in an MCP client's settings. One that fails is reported, and the rest are added. */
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
  const placeholders = new LocalPlaceholders(userPath(file));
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
  const secrets = new NewSecrets(name, await api.list<SecretSummary>('/secrets'), options.dryRun);
  const { variables, source, ...given } = await requestFor(server, placeholders, secrets);
  const request = { ...given, input: sourceInput(source) };
  // An overwritten secret cannot be restored, so the new values are first tried under other names.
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
  const discardSecrets = async (): Promise<void> => {
    for (const secret of secrets.added())
      await api.send('DELETE', path`/secrets/${secret}`).catch(() => undefined);
  };
  try {
    for (const [secret, value] of secrets.values)
      await api.send('PUT', path`/secrets/${secret}`, { body: { value } });
    const submit = isQuiet ? send : upload;
    const saved = await submit(api, { ...options, ...request, name, label: name, policy });
    if (options.dryRun) await discardSecrets();
    return saved;
  } catch (error) {
    await discardSecrets();
    throw error;
  }
}

/** Fills in `${…}` as the file's client would. */
class LocalPlaceholders implements Placeholders {
  /** The paths, and the answers that have been typed. */
  private readonly known: Map<string, string>;

  constructor(private readonly file: string) {
    this.known = pathPlaceholders(file);
  }

  async valueOf(key: string, env: Readonly<Record<string, string>>): Promise<string> {
    return (
      this.known.get(key) ??
      (key.startsWith('input:') ? this.ask(key) : variableValue(key, { ...process.env, ...env }))
    );
  }

  async readEnvFile(path: string): Promise<Record<string, string>> {
    return parseEnv(decodeBytes(await readInput(resolve(dirname(this.file), path))));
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

/** What the clients put in the place of `${userHome}` and the like. */
function pathPlaceholders(file: string): Map<string, string> {
  const directory = dirname(resolve(file));
  const workspace = /^\.(vscode|cursor)$/.test(basename(directory))
    ? dirname(directory)
    : directory;
  const paths = {
    workspaceFolder: workspace,
    workspaceFolderBasename: basename(workspace),
    userHome: homedir(),
    pathSeparator: sep,
    '/': sep,
  };
  return new Map(Object.entries(paths));
}
