import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { isObject } from '../../common/is-object';
import { InvalidError } from '../../common/refusals';
import { decodeBytes, positionIn } from '../../common/text';
import { type Launched, readCommand, UnsupportedError } from './launcher-command';

/** One server of a client's settings. Its texts may still hold placeholders. */
export interface ConfiguredServer extends Launched {
  readonly env: Record<string, string>;
  readonly envFile?: string;
}

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const values = z
  .record(z.string(), text.nullable())
  .transform((all) =>
    Object.fromEntries(
      Object.entries(all).filter((pair): pair is [string, string] => pair[1] !== null),
    ),
  );
const entrySchema = z.object({
  command: z.string().nullish(),
  args: z.array(text).nullish(),
  env: values.nullish(),
  envFile: z.string().nullish(),
  url: z.string().nullish(),
  serverUrl: z.string().nullish(),
  headers: values.nullish(),
  disabled: z.boolean().nullish(),
});

/** The entries of a settings file of Claude, Cursor or VS Code, by name. No error quotes the file, which holds keys. */
export function readEntries(bytes: Buffer, file: string): Map<string, unknown> {
  const source = decodeBytes(bytes);
  const errors: ParseError[] = [];
  const json: unknown = parse(source, errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  if (errors[0]) {
    const { line, column } = positionIn(source, errors[0].offset);
    throw new InvalidError(
      `${file}:${line}:${column}: This is not valid JSON (${printParseErrorCode(errors[0].error)}).`,
    );
  }
  const member = (object: unknown, key: string): unknown =>
    isObject(object) ? object[key] : undefined;
  const projects = Object.values(member(json, 'projects') ?? {});
  const groups = [
    ...['mcpServers', 'servers', 'mcp.servers'].map((key) => member(json, key)),
    member(member(json, 'mcp'), 'servers'),
    ...projects.map((project) => member(project, 'mcpServers')),
  ];
  const entries = new Map<string, unknown>();
  for (const [name, entry] of groups.filter(isObject).flatMap((group) => Object.entries(group))) {
    // Several of Claude Code's projects may each have a server with the same name.
    let free = name;
    for (
      let count = 2;
      entries.has(free) && JSON.stringify(entries.get(free)) !== JSON.stringify(entry);
      count++
    )
      free = `${name}-${count}`;
    entries.set(free, entry);
  }
  if (entries.size > 0) return entries;
  throw new InvalidError(
    `${file} lists no server under "mcpServers" (Claude, Cursor) or "servers" (VS Code).`,
  );
}

/** Throws `UnsupportedError`. */
export function readServer(entry: unknown): ConfiguredServer {
  const { data, error } = entrySchema.safeParse(entry);
  if (error)
    throw new UnsupportedError(
      `Its ${error.issues[0]?.path.join('.') || 'entry'} has the wrong type.`,
    );
  if (data.disabled) throw new UnsupportedError('It is disabled.');
  const rest = { env: data.env ?? {}, envFile: data.envFile ?? undefined };
  const url = data.url ?? data.serverUrl;
  if (url) return { source: url.trim(), headers: data.headers ?? {}, ...rest };
  if (!data.command) throw new UnsupportedError('It has neither a command nor a url.');
  return { ...readCommand(data.command, data.args ?? []), ...rest };
}

const CREDENTIAL = /key|token|secret|pass|pwd|auth|credential|cookie|pin\b/i;
const SETTING =
  /(^|[_-])(env|environment|level|mode|transport|tz|timezone|lang|language|locale|encoding|region|dir|directory|file|(file|db|data)_path)$|^(accept|content-type|user-agent)$/i;
const MIN_SECRET_LENGTH = 8;

/** A secret is masked wherever it appears, which for `1` or `production` would garble every result. */
export function isSecret(name: string, value: string): boolean {
  const { length } = value.trim();
  if (!CREDENTIAL.test(name)) return length >= MIN_SECRET_LENGTH && !SETTING.test(name);
  return length > 0 && !/^(\d|true|false|yes|no|on|off|none)$/i.test(value);
}

export const PLACEHOLDER = /\$\{([^{}]*)\}/g;

export class UnsetVariableError extends UnsupportedError {
  constructor(readonly variable: string) {
    super(`It uses the variable ${variable}, which is not set. Set it, and try again.`);
  }
}

/** The value of `${env:NAME}`, `${NAME}` or `${NAME:-default}`. */
export function variableValue(
  placeholder: string,
  variables: Readonly<Record<string, string | undefined>>,
): string {
  const [, name, fallback] = /^(?:env:)?(\w+)(?::-(.*))?$/s.exec(placeholder) ?? [];
  if (name === undefined)
    throw new UnsupportedError(`It uses \${${placeholder}}, which only its client knows.`);
  const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
  if (value || fallback !== undefined) return value || (fallback as string);
  throw new UnsetVariableError(name);
}

/** Warns of the parts of an entry that will not work in a sandbox. Quotes no values except paths. */
export function sandboxWarnings(
  args: readonly string[],
  env: Readonly<Record<string, string>>,
  mounts: readonly string[],
): string[] {
  const paths = [
    ...args.map((word) => word.replace(/^-[\w-]+=/, '')),
    ...Object.values(env),
  ].filter(
    (value) =>
      /^(~(\/|$)|[a-z]:[/\\]|\/(Users|home|root|Volumes|mnt|media|srv|var|opt|tmp|workspaces?)(\/|$))/i.test(
        value,
      ) && !mounts.some((target) => `${value}/`.startsWith(`${target}/`)),
  );
  const options = args.flatMap((word, index) => {
    const [, option = '', attached] = /^(--?[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const hasValue = !(attached ?? args[index + 1] ?? '-').startsWith('-');
    return hasValue && /(key|token|secret|password)$/i.test(option) ? [option] : [];
  });
  return [
    ...paths.map(
      (path) =>
        `${path} is on the client's machine, not in the sandbox. Name a path in /data, which is kept, or add it to the policy's mounts.`,
    ),
    ...options.map(
      (option) =>
        `The value of ${option} is stored as plain text. If the server also takes it from a variable, put it in "env".`,
    ),
  ];
}
