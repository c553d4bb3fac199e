import { randomBytes } from 'node:crypto';
import { chmod, copyFile, link, mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { isExactNumber } from '../../common/exact-json';
import { FILE_META } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { toolError } from '../../common/tool-error';
import { type Limits, quoteLimit } from '../../config/limit';
import { StoredFile } from '../../files/stored-file';
import type { NestedCalls, SandboxCall } from '../program';
import { GuestError } from '../sandbox.errors';

/** A directory of the server's that one sandbox can read, and in which its calls' files appear. */
export interface Inbox {
  readonly directory: string;
  /** The same, as the guest sees it. */
  readonly guestPath: string;
}

/** The guest may run as another user, whatever the server's umask. */
export async function makeReadableDirectory(parent: string, prefix: string): Promise<string> {
  const name = prefix + randomBytes(16).toString('hex');
  await mkdir(join(parent, name), { recursive: true, mode: 0o700 });
  await chmod(join(parent, name), 0o755);
  return name;
}

export async function removeDirectory(path: string): Promise<void> {
  // Anything left over is deleted later, with the server's whole directory.
  await rm(path, { recursive: true, force: true }).catch(() => undefined);
}

/** Gives a worker the stored files of one call, as hard links or else inline in the message. */
export class FileDelivery {
  private readonly directories: string[] = [];
  private hasEnded = false;

  constructor(
    private readonly inbox: Inbox | undefined,
    private readonly limits: Limits,
  ) {}

  /** Makes the call with its files in place, and takes them away before it returns. */
  async during(
    args: unknown,
    context: SandboxCall,
    call: (args: unknown, context: SandboxCall) => Promise<CallToolResult>,
  ): Promise<CallToolResult> {
    const { files, nested } = context;
    try {
      const delivered = files?.arguments ? await this.deliver(files.arguments) : args;
      return await call(delivered, { ...context, nested: nested && this.forResultsOf(nested) });
    } finally {
      this.hasEnded = true;
      await Promise.all(this.directories.map(removeDirectory));
    }
  }

  /** A copy of the value, with what the guest needs in place of each `StoredFile`. */
  private async deliver<Value>(value: Value): Promise<Value> {
    const slots = new Map<StoredFile, object>();
    const copy = withSlots(value, slots) as Value;
    const bytes = [...slots.keys()].reduce((sum, { size }) => sum + size, 0);
    if (!this.inbox && bytes > this.limits.argumentBytes) {
      throw new GuestError(
        `This sandbox cannot read the server's disk, so a call's input files are limited to ` +
          `${quoteLimit(this.limits, 'argumentBytes')} in total. These have ${bytes} bytes.`,
      );
    }
    for (const [file, slot] of slots) Object.assign(slot, await this.place(file));
    return copy;
  }

  /** The same for the files that `box.call` gets back. */
  private forResultsOf(nested: NestedCalls): NestedCalls {
    const call = async (name: string, args: Record<string, unknown>): Promise<CallToolResult> => {
      const result = await nested.call(name, args);
      if (!result.content.some(({ _meta }) => _meta?.[FILE_META] instanceof StoredFile))
        return result;
      return this.deliver(result).catch((error: unknown) =>
        toolError(error instanceof GuestError ? error.message : 'A returned file was lost.'),
      );
    };
    return { ...nested, call };
  }

  private async place(file: StoredFile): Promise<object> {
    if (!this.inbox) return { content: await readFile(file.path, 'base64') };
    // mcp_box/_core/file_values.py takes a path only in a directory of this form, which no client can guess.
    const name = await makeReadableDirectory(this.inbox.directory, 'in-');
    const directory = join(this.inbox.directory, name);
    this.directories.push(directory);
    const path = join(directory, file.name);
    // Some shared folders of virtual machines have no hard links.
    await link(file.path, path).catch(() => copyFile(file.path, path));
    if (this.hasEnded) await removeDirectory(directory);
    return { path: join(this.inbox.guestPath, name, file.name) };
  }
}

function withSlots(value: unknown, slots: Map<StoredFile, object>): unknown {
  if (value instanceof StoredFile) {
    if (!slots.has(value)) slots.set(value, { name: value.name, mimeType: value.mimeType });
    return slots.get(value);
  }
  if (Array.isArray(value)) return value.map((item) => withSlots(item, slots));
  if (!isObject(value) || isExactNumber(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, withSlots(member, slots)]),
  );
}
