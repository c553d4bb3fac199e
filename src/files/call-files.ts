import { z } from 'zod';
import type { Caller } from '../access/caller';
import { removeItem } from '../common/remove-item';
import type { SecretMask } from '../common/secret-mask';
import { FileMask } from './file-mask';
import { FileRefusedError } from './file-space';
import type { FileStore } from './file-store.service';
import type { StoredFile } from './stored-file';

/** Begins the URI by which a guest names a file that it has sent. */
const SENT_PREFIX = 'urn:mcp-box:sent:';
export const MAX_FILES = 1000;

/** From box_runner/file_sender.py. A file's details come first, and then all of its pieces. */
const fileMessage = z.union([
  z.object({ data: z.string() }),
  z.object({
    uri: z.string().startsWith(SENT_PREFIX).max(100),
    name: z.string(),
    mimeType: z.string(),
    size: z.int().min(0),
  }),
]);

interface Arriving {
  readonly uri: string;
  readonly file: StoredFile;
  readonly mask?: FileMask;
  missing: number;
}

export function isSentFile(uri: unknown): uri is string {
  return typeof uri === 'string' && uri.startsWith(SENT_PREFIX);
}

/** The files that one call holds until it ends: those that it was given, and those that its guest sends. */
export class CallFiles {
  /** Where the call's arguments name stored files, a copy with a `StoredFile` in each such place. */
  arguments?: unknown;
  private readonly held: StoredFile[] = [];
  private sent?: Map<string, StoredFile>;
  private arriving?: Arriving;
  private writes?: Promise<void>;
  /** Why the file that was sent last could not be kept. */
  private failure?: Error;
  private hasEnded = false;

  constructor(
    private readonly store: FileStore,
    private readonly caller: Caller,
    private readonly mask?: SecretMask,
  ) {}

  get hasSent(): boolean {
    return this.writes !== undefined;
  }

  /** Throws `FileRefusedError`. */
  hold(file: StoredFile): StoredFile {
    if (this.hasEnded) throw new FileRefusedError('The call has ended.', 422);
    if (this.held.length >= MAX_FILES) {
      throw new FileRefusedError(`One call may have at most ${MAX_FILES} files.`, 413);
    }
    this.held.push(file.hold());
    return file;
  }

  /** Takes an untrusted message. Resolves once that is on disk or refused, and never rejects. */
  receive(message: unknown): Promise<void> {
    this.writes = (this.writes ?? Promise.resolve())
      .then(() => this.write(message))
      .catch((error: Error) => {
        this.failure = error;
        this.dropArriving();
      });
    return this.writes;
  }

  /** Transfers a file that the guest has sent to `holder`, which may be this object. */
  async take(uri: string, holder: CallFiles): Promise<StoredFile> {
    await this.writes;
    const file = this.sent?.get(uri);
    if (!file) {
      throw (
        this.failure ?? new FileRefusedError('The tool named a file that it did not send.', 422)
      );
    }
    this.sent?.delete(uri);
    if (holder !== this) this.drop(holder.hold(file));
    return file;
  }

  end(): void {
    this.hasEnded = true;
    this.sent = this.arriving = undefined;
    for (const file of this.held.splice(0)) file.release();
  }

  private async write(given: unknown): Promise<void> {
    const { data: message } = fileMessage.safeParse(given);
    if (!message) throw new FileRefusedError('The tool sent a file in an unknown form.', 422);
    if ('uri' in message) {
      const { uri, name, mimeType, size } = message;
      const { mask } = this;
      this.dropArriving();
      const details = { name: mask?.text(name) ?? name, mimeType };
      const file = this.store.create(this.caller, details, size);
      try {
        this.arriving = {
          uri,
          file: this.hold(file),
          missing: size,
          mask: mask && new FileMask(mask),
        };
      } finally {
        file.release();
      }
    }
    // The pieces of a refused file keep coming, as the guest does not wait for an answer.
    const { arriving } = this;
    if (!arriving) return;
    if ('data' in message) {
      const piece = Buffer.from(message.data, 'base64');
      arriving.missing -= piece.length;
      await arriving.file.append(arriving.mask?.push(piece, arriving.missing <= 0) ?? piece);
    }
    if (arriving.missing > 0) return;
    await arriving.file.finish();
    if (!this.hasEnded) (this.sent ??= new Map()).set(arriving.uri, arriving.file);
    this.arriving = undefined;
  }

  private dropArriving(): void {
    if (this.arriving) this.drop(this.arriving.file);
    this.arriving = undefined;
  }

  private drop(file: StoredFile): void {
    removeItem(this.held, file);
    file.release();
  }
}
