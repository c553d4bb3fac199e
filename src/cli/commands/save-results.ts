import { statSync } from 'node:fs';
import { type FileHandle, mkdir, open, rm, writeFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { CallResponse } from '../../calls/calls.dto';
import { attempt } from '../../common/attempt';
import { errorCode } from '../../common/disk';
import { returnedFileIn } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { path } from '../../common/rest-client';
import type { Context } from '../box-command';
import { userPath } from '../invocation';
import { note } from '../terminal/output';

export type Block = CallResponse['content'][number];

/** An embedded resource has its text or its bytes one level down. */
export function payloadOf(block: Block): Record<string, unknown> {
  return isObject(block.resource) ? block.resource : block;
}

export function bytesOf(block: Block): Buffer | undefined {
  const { data, blob = data } = payloadOf(block);
  return typeof blob === 'string' ? Buffer.from(blob, 'base64') : undefined;
}

/**
 * Without `--save`, only returned files are kept, in the working directory. With `--save FILE`, the
 * first file or binary goes there, and the next ones to `name-2.ext` and so on.
 */
export async function saveResults(
  context: Context,
  content: readonly Block[],
  save: string | undefined,
): Promise<void> {
  const blocks = content.filter(
    (block) => returnedFileIn(block) ?? (save !== undefined && bytesOf(block)),
  );
  if (save !== undefined && blocks.length === 0)
    throw new Error(`The result has no image or other binary to save in ${save}.`);
  const target = save ?? './';
  const isDirectory =
    target.endsWith('/') || attempt(() => statSync(userPath(target)).isDirectory());
  try {
    for (const [index, block] of blocks.entries()) {
      await saveBlock(context, block, async () => {
        if (isDirectory) return createIn(target, returnedFileIn(block)?.name ?? block.type);
        const name = numbered(target, index + 1);
        return { name, handle: await open(userPath(name), 'w') };
      });
    }
  } catch (cause) {
    const { message } = cause as Error;
    throw new Error(`The call succeeded, but its result cannot be saved: ${message}`, { cause });
  }
}

interface Destination {
  readonly name: string;
  readonly handle: FileHandle;
  readonly isNew?: boolean;
}

async function saveBlock(
  { api, output }: Context,
  block: Block,
  create: () => Promise<Destination>,
): Promise<void> {
  const { id } = returnedFileIn(block) ?? {};
  // Download from the server that was called. The link's host must not receive the key.
  const route = id && path`/files/${id}/file`;
  const { name, handle, isNew } = await create();
  let size = 0;
  try {
    const { text = '' } = payloadOf(block);
    for await (const chunk of route
      ? api.download(route)
      : [bytesOf(block) ?? Buffer.from(String(text))]) {
      await writeFile(handle, chunk);
      size += chunk.length;
    }
  } catch (error) {
    if (isNew) await rm(userPath(name), { force: true });
    throw error;
  } finally {
    await handle.close();
  }
  note(`Saved ${name} (${size} bytes).`);
  // JSON output shows the link, so the file must stay. If the deletion fails, the file expires.
  if (route && !output.json) await api.send('DELETE', route).catch(() => undefined);
}

/**
 * The tool chose the name, so it must not overwrite a file, follow a link, or start with `.` or
 * `-`.
 */
async function createIn(directory: string, given: string): Promise<Destination> {
  await mkdir(userPath(directory), { recursive: true });
  const plain = given.replace(/^(?=[.-])/, '_').replaceAll(':', '_');
  for (let number = 1; ; number++) {
    const name = join(directory, numbered(plain, number));
    try {
      return { name, handle: await open(userPath(name), 'wx'), isNew: true };
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error;
    }
  }
}

function numbered(file: string, number: number): string {
  if (number === 1) return file;
  const extension = extname(file);
  return `${file.slice(0, file.length - extension.length)}-${number}${extension}`;
}
