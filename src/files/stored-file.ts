import { randomBytes } from 'node:crypto';
import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Logger } from '@nestjs/common';
import { errorCode } from '../common/disk';
import { safeFileName, UNKNOWN_TYPE } from '../common/file-values';
import { FileRefusedError, type FileSpace } from './file-space';

/** Every file counts as at least this much, which bounds their number. */
const MIN_BYTES = 16 * 1024;
const MIME_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}(; ?[\w-]{1,20}=[\w.-]{1,40})?$/;

const logger = new Logger('Files');

export interface FileDetails {
  readonly name: string;
  readonly mimeType: string;
}

/** A file on the server's disk. It is reference-counted, and deleted when its last holder releases it. */
export class StoredFile implements FileDetails {
  readonly id = randomBytes(16).toString('hex');
  readonly name: string;
  readonly mimeType: string;
  readonly path: string;
  size = 0;
  private reserved = 0;
  private holders = 1;
  private handle?: Promise<FileHandle>;

  /** The details come from a client or a guest, and are made safe here. */
  constructor(
    { name, mimeType }: FileDetails,
    directory: string,
    private readonly space: FileSpace,
    private readonly payer: string,
  ) {
    this.name = safeFileName(name);
    this.mimeType = MIME_TYPE.test(mimeType) ? mimeType : UNKNOWN_TYPE;
    this.path = join(directory, this.id, this.name);
  }

  /** Throws `FileRefusedError` where it may not grow to this size. */
  reserve(size: number): void {
    this.space.assertSize(`The file ${JSON.stringify(this.name)}`, size);
    const bytes = Math.max(size, MIN_BYTES);
    if (bytes <= this.reserved) return;
    this.space.assertRoom(this.payer, this.reserved, bytes);
    this.space.add(this.payer, bytes - this.reserved);
    this.reserved = bytes;
  }

  /** Await each append before starting the next. */
  async append(bytes: Buffer): Promise<void> {
    if (this.holders === 0)
      throw new FileRefusedError('The file was discarded before it was complete.', 422);
    this.reserve(this.size + bytes.length);
    this.size += bytes.length;
    try {
      await (await (this.handle ??= this.create())).writeFile(bytes);
    } catch (error) {
      if (!['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? '')) throw error;
      throw new FileRefusedError("The server's disk has no room for the file.", 507);
    }
  }

  async finish(): Promise<void> {
    await this.append(Buffer.alloc(0));
    await (await this.handle)?.close();
  }

  hold(): this {
    this.holders++;
    return this;
  }

  release(): void {
    if (--this.holders > 0) return;
    this.space.add(this.payer, -this.reserved);
    this.remove().catch((error: Error) =>
      logger.warn(`Could not delete a stored file: ${error.message}`),
    );
  }

  private async create(): Promise<FileHandle> {
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const handle = await open(this.path, 'wx');
    // Its directory is private. A sandbox gets a hard link, and may run as another user.
    await handle.chmod(0o444).catch(() => undefined);
    return handle;
  }

  private async remove(): Promise<void> {
    await this.handle?.then((handle) => handle.close()).catch(() => undefined);
    await rm(dirname(this.path), { recursive: true, force: true });
  }
}
