import { Logger } from '@nestjs/common';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { errorCode, removeAbandonedDrafts, versionOf } from '../../common/disk';
import type { Settings } from '../../config/settings';
import { applyToEntries, declarationKey, withDeclarations } from '../entries';
import type { AuditEvent } from '../journal';
import {
  type Changes,
  type Declaration,
  type Edit,
  RECORD_KINDS,
  Store,
  type StoreContents,
  StoreUnavailableError,
} from '../store';
import { DeclarationFiles } from './declaration-files';
import { FileJournal } from './file.journal';
import { RecordFiles } from './record-files';
import { StoreFile } from './store-file';

// Polling, unlike inotify, follows replaced files and links, and works on every kind of mount.
const POLL_MS = 200;
const PARALLEL_WRITES = 16;

const REMEDIES: Readonly<Record<string, string>> = {
  EBUSY: 'A write replaces the file, so mount its directory rather than the file itself.',
  ENOSPC: 'Free some disk space.',
  EDQUOT: 'Free some disk space.',
};

/** Keeps uploads in `config/mcp-tool.json`, and all else in files under `data/`. */
export class FileStore extends Store {
  readonly description: string;
  readonly isRemote = false;
  readonly reader: RecordFiles;
  readonly journals: Store['journals'];
  private readonly logger = new Logger('Store');
  private readonly file: StoreFile;
  private readonly declarations: DeclarationFiles;
  private seenVersion: string;
  private tidied?: Promise<unknown>;
  private poller?: NodeJS.Timeout;
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor({ paths }: Settings) {
    super();
    this.file = new StoreFile(join(paths.config, 'mcp-tool.json'));
    this.declarations = new DeclarationFiles(join(paths.data, 'declarations'));
    this.reader = new RecordFiles(paths.data);
    this.journals = {
      calls: new FileJournal(join(paths.data, 'journal', 'calls'), false),
      audit: new FileJournal(join(paths.data, 'journal', 'audit'), true),
    };
    this.description = `file ${this.file.path}`;
    this.seenVersion = this.version();
  }

  read(): Promise<StoreContents> {
    return this.inTurn(async () => this.declared(await this.file.read()));
  }

  update(edit: Edit): Promise<boolean> {
    return this.inTurn(async () => {
      await (this.tidied ??= this.removeDrafts());
      let changes: Changes | undefined;
      await this.file.update(async (current) => {
        changes = await edit(await this.declared(current), this.reader);
        const { records = [], declarations = [], entries = [] } = changes ?? {};
        for (const record of records) await this.reader.write(record);
        // Side by side, so that a restore of thousands shares its waits for the disk.
        await pLimit(PARALLEL_WRITES).map(declarations, ([key, each]) =>
          this.declarations.save(key, each),
        );
        return entries.length > 0 ? applyToEntries(current.entries, entries) : undefined;
      });
      if (changes?.event) await this.audit(changes.event);
      if (changes?.entries?.some(({ index }) => index !== undefined)) {
        await this.dropUnusedDeclarations();
      }
      return changes !== undefined;
    });
  }

  saveDeclaration(key: string, declaration: Declaration): Promise<void> {
    return this.inTurn(() => this.declarations.save(key, declaration));
  }

  override onChange(listener: () => unknown): void {
    super.onChange(listener);
    this.poller ??= setInterval(() => this.lookForChanges(), POLL_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.poller);
    await this.lastTurn;
  }

  /** Once is enough, as only the end of a process leaves any. */
  private removeDrafts(): Promise<unknown> {
    const directories = RECORD_KINDS.map((kind) => this.reader.directoryOf(kind));
    return Promise.all([...directories, this.declarations.directory].map(removeAbandonedDrafts));
  }

  /** The change has been made by now, so a failure here is not its failure. */
  private async audit(event: AuditEvent): Promise<void> {
    await this.journals.audit
      .append([event])
      .catch((error: Error) =>
        this.logger.error(
          `The audit trail lacks ${event.action} of "${event.target}" by ${event.caller}: ${error.message}`,
        ),
      );
  }

  protected lookForChanges(): void {
    const version = this.version();
    if (version === this.seenVersion) return;
    this.seenVersion = version;
    this.announce();
  }

  /** A record is written by renaming, which changes its directory. */
  private version(): string {
    const directories = (['secrets', 'keys'] as const).map((kind) => this.reader.directoryOf(kind));
    return [this.file.path, ...directories].map(versionOf).join();
  }

  private async declared(contents: StoreContents): Promise<StoreContents> {
    const declarations = await this.declarations.load(contents.uploads);
    return withDeclarations(contents, (upload) => declarations.get(declarationKey(upload)));
  }

  /** Under the lock, as another process writes a declaration just before its entry. */
  private async dropUnusedDeclarations(): Promise<void> {
    try {
      await this.file.update(async ({ uploads }) => {
        await this.declarations.keepOnly(uploads);
        return undefined;
      });
    } catch (error) {
      this.logger.warn(`Unused declarations stay until the next removal: ${String(error)}`);
    }
  }

  /** Runs this process's operations one after another, and explains the system's errors. */
  private inTurn<T>(operation: () => Promise<T>): Promise<T> {
    const outcome = this.lastTurn.then(operation).catch((error: unknown) => {
      const code = errorCode(error);
      if (code === undefined) throw error;
      const remedy = REMEDIES[code] ?? 'Check that the server may read and write that path.';
      const message = `The store ${this.file.path} is unavailable: ${(error as Error).message}. ${remedy}`;
      throw new StoreUnavailableError(message, { cause: error });
    });
    this.lastTurn = outcome.catch(() => undefined);
    return outcome;
  }
}
