import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { join } from 'node:path';
import { errorCode, versionOf } from '../../common/disk';
import { Settings } from '../../config/settings';
import { nameConflict } from '../name-conflict';
import {
  NameTakenError,
  StoreUnavailableError,
  UploadStore,
  type Declaration,
  type StoreContents,
  type StoredUpload,
} from '../upload-store';
import { DeclarationFiles } from './declaration-files';
import { toEntry } from './entries';
import { StoreFile, type Snapshot } from './store-file';

// Polling, unlike inotify, follows replaced files and links, and works on every kind of mount.
const POLL_MS = 200;

const REMEDIES: Readonly<Record<string, string>> = {
  EBUSY: 'A write replaces the file, so mount its directory rather than the file itself.',
  ENOSPC: 'Free some disk space.',
  EDQUOT: 'Free some disk space.',
};

/** Keeps uploads in `config/mcp-tool.json`, and what they declare in `data/declarations/`. */
@Injectable()
export class FileUploadStore extends UploadStore implements OnModuleDestroy {
  readonly description: string;
  private readonly logger = new Logger(FileUploadStore.name);
  private readonly file: StoreFile;
  private readonly declarations: DeclarationFiles;
  private readonly listeners: (() => void)[] = [];
  private seenVersion: string;
  private poller?: NodeJS.Timeout;
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor({ paths }: Settings) {
    super();
    this.file = new StoreFile(join(paths.config, 'mcp-tool.json'));
    this.declarations = new DeclarationFiles(join(paths.data, 'declarations'));
    this.description = `file ${this.file.path}`;
    this.seenVersion = versionOf(this.file.path);
  }

  read(): Promise<StoreContents> {
    return this.inTurn(async () => {
      const snapshot = await this.file.read();
      return { uploads: await this.uploadsOf(snapshot), oddEntries: snapshot.oddEntries };
    });
  }

  async add(upload: Required<StoredUpload>): Promise<void> {
    await this.inTurn(() =>
      this.file.update(async (current) => {
        const conflict = nameConflict(upload, await this.uploadsOf(current));
        if (conflict) throw new NameTakenError(conflict);
        await this.declarations.save(upload.code, upload.declaration);
        return [...current.entries, toEntry(upload)];
      }),
    );
  }

  remove(name: string): Promise<boolean> {
    return this.inTurn(async () => {
      const removed = await this.file.update(({ entries, uploads }) => {
        const upload = uploads.find((candidate) => candidate.name === name);
        return Promise.resolve(upload && entries.toSpliced(upload.index, 1));
      });
      if (removed) await this.dropUnusedDeclarations();
      return removed;
    });
  }

  saveDeclaration(code: string, declaration: Declaration): Promise<void> {
    return this.inTurn(() => this.declarations.save(code, declaration));
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
    this.poller ??= setInterval(() => this.poll(), POLL_MS).unref();
  }

  async onModuleDestroy(): Promise<void> {
    clearInterval(this.poller);
    await this.lastTurn;
  }

  private poll(): void {
    const version = versionOf(this.file.path);
    if (version === this.seenVersion) return;
    this.seenVersion = version;
    for (const listener of this.listeners) listener();
  }

  private async uploadsOf({ uploads }: Snapshot): Promise<StoredUpload[]> {
    const declarations = await this.declarations.load(uploads.map(({ code }) => code));
    return uploads.map(({ name, code, owner }) => {
      return { name, code, owner, declaration: declarations.get(code) };
    });
  }

  /** Under the lock, as another process writes a declaration just before its entry. */
  private async dropUnusedDeclarations(): Promise<void> {
    try {
      await this.file.update(async ({ uploads }) => {
        await this.declarations.keepOnly(uploads.map(({ code }) => code));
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
