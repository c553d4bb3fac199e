export interface ArchiveInfo {
  readonly hash: string;
  /** When it was last sent. */
  readonly savedAt: Date;
}

export const ARCHIVE_HASH = /^[\da-f]{64}$/;

/**
 * The archives of projects, each stored once under the SHA-256 of its bytes. An archive is saved before
 * the upload that names it, and outside its transaction.
 */
export abstract class ArchivesRepository {
  /** Resolves to its hash, once it is durable. */
  abstract save(bytes: Buffer): Promise<string>;
  abstract read(hash: string): Promise<Buffer | undefined>;
  abstract list(): Promise<ArchiveInfo[]>;
  /** Does nothing if it has been sent again since `savedBefore`. */
  abstract delete(hash: string, savedBefore: Date): Promise<void>;
}
