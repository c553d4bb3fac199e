import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import type { z } from 'zod';
import { decodeBytes } from '../../../../common/text';
import { LoadError } from '../../../../sandbox/sandbox.errors';

const MAX_TEXT_BYTES = 8 * 1024 * 1024;

/** An unpacked project, to be read. Paths are relative to it, and its own is `''`. */
export class ProjectTree {
  private constructor(
    private readonly root: string,
    /** Its files and links. */
    readonly files: ReadonlySet<string>,
    private readonly folders: ReadonlySet<string>,
  ) {}

  static async of(directory: string): Promise<ProjectTree> {
    const root = await realpath(directory);
    const files = new Set<string>();
    const folders = new Set(['']);
    for (const folder of folders) {
      for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
        const path = posix.join(folder, entry.name);
        if (entry.isDirectory()) folders.add(path);
        else files.add(path);
      }
    }
    return new ProjectTree(root, files, folders);
  }

  has(path: string): boolean {
    return this.files.has(path);
  }

  hasFolder(path: string): boolean {
    return this.folders.has(path);
  }

  /** Undefined where there is no such file in the project. */
  async bytes(path: string): Promise<Buffer | undefined> {
    const real = await realpath(join(this.root, path)).catch(() => undefined);
    const stats = real?.startsWith(`${this.root}/`) && (await stat(real));
    return real && stats && stats.isFile() ? readFile(real) : undefined;
  }

  /** With LF line ends, from whatever encoding its editor or PowerShell saved it in. */
  async text(path: string): Promise<string | undefined> {
    const bytes = await this.bytes(path);
    if (bytes && bytes.length > MAX_TEXT_BYTES)
      throw new LoadError(`${path} is too large to read.`);
    return bytes && decodeBytes(bytes).replace(/\r\n?/g, '\n');
  }

  async toml<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
  ): Promise<z.output<Schema> | undefined> {
    const text = await this.text(path);
    if (text === undefined) return undefined;
    try {
      return checked(path, schema, parse(text));
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      // The rest of the message quotes the text, where a URL may hold a password.
      const [, reason = 'it cannot be read'] = /: (.*)/.exec(error.message) ?? [];
      throw new LoadError(`${path}, line ${error.line}: not valid TOML (${reason}).`);
    }
  }
}

export function checked<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  value: unknown,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new LoadError(
    `${path}: ${issue?.path.join('.') || 'it'} is not valid (${issue?.message}).`,
  );
}

/** A path as a file in `folder` writes it. Undefined where it leads outside the project. */
export function pathFrom(folder: string, written: string): string | undefined {
  const relative = written.replaceAll('\\', '/');
  const path = posix.join(folder, relative).replace(/\/$/, '');
  if (/^(\/|~|[a-z]:)/i.test(relative) || /^\.\.(\/|$)/.test(path)) return undefined;
  return path === '.' ? '' : path;
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}
