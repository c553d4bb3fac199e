import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import pLimit from 'p-limit';
import { removeAbandonedDrafts, versionOf } from '../../common/disk';
import type { Settings } from '../../config/settings';
import type { AuditEntry, AuditRepository } from '../logs/audit.repository';
import type { CallLogRepository } from '../logs/call-log.repository';
import {
  DATA_CLEARS_KIND,
  RECORD_KINDS,
  RECORD_REPOSITORIES,
  UNWATCHED_KINDS,
} from '../records/record-kinds';
import type { RecordsFactory } from '../records/record.repository';
import { Store } from '../store';
import { Transaction, type Work } from '../transaction';
import { applyToEntries } from '../uploads/entries';
import { FileArchivesRepository } from './file-archives.repository';
import { FileLogRepository } from './file-log.repository';
import { FileRecordRepository, recordDirectory, writeRecord } from './file-record.repository';
import { FileUploadsRepository } from './file-uploads.repository';
import { StoreFile } from './store-file';

// Polling, unlike inotify, follows replaced files and links, and works on every kind of mount.
const POLL_MS = 200;
const PARALLEL_WRITES = 16;

/** Keeps uploads in `config/mcp-tool.json`, and all else in files under `data/`. */
export class FileStore extends Store {
  readonly description: string;
  readonly isRemote = false;
  readonly records: RecordsFactory;
  readonly uploads: FileUploadsRepository;
  readonly archives: FileArchivesRepository;
  readonly callLog: CallLogRepository;
  readonly audit: AuditRepository;
  private readonly logger = new Logger('Store');
  private readonly data: string;
  private readonly file: StoreFile;
  private seenVersion: string;
  private draftsRemoved?: Promise<unknown>;
  private poller?: NodeJS.Timeout;

  constructor({ paths }: Settings) {
    super();
    this.data = paths.data;
    this.file = new StoreFile(join(paths.config, 'mcp-tool.json'));
    const declarations = join(paths.data, 'declarations');
    this.records = (kind, schema) => new FileRecordRepository(paths.data, kind, schema);
    this.uploads = new FileUploadsRepository(this.file, declarations, this.records);
    this.archives = new FileArchivesRepository(join(paths.data, 'projects'));
    this.callLog = new FileLogRepository(join(paths.data, 'journal', 'calls'), false);
    this.audit = new FileLogRepository(join(paths.data, 'journal', 'audit'), true);
    this.description = `file ${this.file.path}`;
    this.seenVersion = this.version();
  }

  transaction<Result>(work: Work<Result>): Promise<Result> {
    return this.file.enqueue(async () => {
      await (this.draftsRemoved ??= this.removeDrafts());
      let tx!: Transaction, result!: Result;
      await this.file.update(async (current) => {
        tx = new Transaction(this.uploads.withDeclarations(current));
        result = await work(tx);
        for (const record of tx.records) await writeRecord(this.data, record);
        // Written in parallel, so that a restore of thousands of records does not wait for each
        // sync in turn.
        await pLimit(PARALLEL_WRITES).map(tx.declarations, ([key, each]) =>
          this.uploads.writeDeclaration(key, each),
        );
        return tx.entries.length > 0 ? applyToEntries(current.entries, tx.entries) : undefined;
      });
      for (const event of tx.events) await this.appendToAudit(event);
      if (tx.entries.some(({ index }) => index !== undefined)) await this.dropUnusedDeclarations();
      return result;
    });
  }

  override onChange(listener: () => unknown): void {
    super.onChange(listener);
    this.poller ??= setInterval(() => this.lookForChanges(), POLL_MS).unref();
  }

  /** Other processes, such as those that serve stdio, share the files. */
  async waitForReplicas(): Promise<void> {
    await sleep(1.5 * POLL_MS);
  }

  /** Waits for the operations that have begun. */
  close(): Promise<void> {
    clearInterval(this.poller);
    return this.file.enqueue(() => undefined);
  }

  protected lookForChanges(): void {
    const version = this.version();
    if (version === this.seenVersion) return;
    this.seenVersion = version;
    this.notifyListeners();
  }

  /** A record is written by renaming, which changes its directory. */
  private version(): string {
    const kinds = [...RECORD_REPOSITORIES.map(({ kind }) => kind), DATA_CLEARS_KIND];
    const directories = kinds.map((kind) => recordDirectory(this.data, kind));
    const encryptionState = join(this.data, 'encryption-key.json');
    return [this.file.path, encryptionState, ...directories].map(versionOf).join();
  }

  /** Once is enough, since only a killed process leaves drafts behind. */
  private removeDrafts(): Promise<unknown> {
    const directories = [...RECORD_KINDS, ...UNWATCHED_KINDS, DATA_CLEARS_KIND].map((kind) =>
      recordDirectory(this.data, kind),
    );
    directories.push(this.uploads.directory, this.archives.directory);
    return Promise.all(directories.map((directory) => removeAbandonedDrafts(directory)));
  }

  /** The change is already committed, so a failure here is only logged. */
  private async appendToAudit(event: AuditEntry): Promise<void> {
    const change = `${event.action} of "${event.target}" by ${event.caller}`;
    await this.audit.append([event]).catch((error: Error) => {
      this.logger.error(`The audit trail lacks ${change}: ${error.message}`);
    });
  }

  /** Under the lock, as another process writes a declaration just before its entry. */
  private async dropUnusedDeclarations(): Promise<void> {
    await this.file
      .update((current) => this.uploads.dropUnusedDeclarations(current))
      .catch((error) => {
        this.logger.warn(`Unused declarations stay until the next removal: ${String(error)}`);
      });
  }
}
