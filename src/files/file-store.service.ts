import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { KeysService } from '../access/keys/keys.service';
import { KEY_ID_PREFIX, rootCallerId } from '../common/caller-ids';
import { NotFoundError } from '../common/refusals';
import { type Limits, quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { MetricsService } from '../observability/metrics/metrics.service';
import { FileSpace } from './file-space';
import { FilesDirectory } from './files-directory.service';
import { type FileDetails, StoredFile } from './stored-file';

/** Node fires a timer with a longer delay immediately. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface FileLink {
  readonly uri: string;
  readonly expiresAt: Date;
}

interface Listing {
  readonly file: StoredFile;
  readonly owner: string;
  readonly expiry: NodeJS.Timeout;
}

/** The files that pass into and out of calls, and the links by which their callers reach them. */
@Injectable()
export class FileStore {
  private readonly limits: Limits;
  private readonly space: FileSpace;
  private readonly listed = new Map<string, Listing>();

  constructor(
    private readonly directory: FilesDirectory,
    { limits }: Settings,
    keys: KeysService,
    metrics: MetricsService,
  ) {
    this.limits = limits;
    this.space = new FileSpace(limits);
    keys.onRevoked((revoked) => {
      for (const [id, { owner }] of this.listed) if (owner === revoked) this.unlist(id);
    });
    metrics.gauge('file_bytes', 'Size of the files of calls and links.', () => this.space.total);
  }

  /** Refuses a request before it is read, where its files could not be kept. */
  assertRoom(caller: Caller, bytes: number): void {
    this.space.assertSize('The request', bytes);
    this.space.assertRoom(rootCallerId(caller), 0, bytes);
  }

  /** An empty file with room for `size` bytes, held once. Throws `FileRefusedError`. */
  create(caller: Caller, details: FileDetails, size = 0): StoredFile {
    const directory = join(this.directory.path, 'files');
    const file = new StoredFile(details, directory, this.space, rootCallerId(caller));
    file.reserve(size);
    return file;
  }

  /** Holds the file until its link expires. Only this caller can use the link. */
  publish(caller: Caller, file: StoredFile): FileLink {
    // An OAuth token is renewed under the same caller id, so its expiry does not end the link.
    const keyEnd = caller.id.startsWith(KEY_ID_PREFIX) ? caller.expiresAt : undefined;
    const ms = Math.min(
      this.limits.fileSeconds * 1000,
      (keyEnd ?? Infinity) - Date.now(),
      MAX_TIMER_MS,
    );
    const expiry = setTimeout(() => this.unlist(file.id), Math.max(0, ms)).unref();
    this.listed.set(file.id, { file: file.hold(), owner: caller.id, expiry });
    // A client over stdio is on this machine, and no port is open for it.
    const uri = caller.filesUrl
      ? `${caller.filesUrl}${file.id}/${encodeURIComponent(file.name)}`
      : pathToFileURL(file.path).href;
    return { uri, expiresAt: new Date(Date.now() + ms) };
  }

  /** Another caller's file is reported as not found, even to an admin. */
  find(caller: Caller, id: string | undefined): StoredFile | undefined {
    const listing = this.listed.get(id ?? '');
    return listing?.owner === caller.id ? listing.file : undefined;
  }

  /** The same, but throws `NotFoundError`. */
  get(caller: Caller, id: string | undefined): StoredFile {
    const file = this.find(caller, id);
    if (file) return file;
    throw new NotFoundError(
      'There is no such file. A link works only for the caller and on the server that it came ' +
        `from, and until it expires (${quoteLimit(this.limits, 'fileSeconds')}) or that server restarts.`,
    );
  }

  /** Ends the link. Downloads and calls that have the file already keep it. */
  unlist(id: string): void {
    const listing = this.listed.get(id);
    this.listed.delete(id);
    clearTimeout(listing?.expiry);
    listing?.file.release();
  }
}
