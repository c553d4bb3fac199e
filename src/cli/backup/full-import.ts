import { createHash } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { access, mkdir, readdir, readFile, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import { followLinks, ignoreMissing, replaceFile, syncDirectory } from '../../common/disk';
import { createKeyFile } from '../../common/key-file';
import { sha256 } from '../../common/sha256';
import type { Settings } from '../../config/settings';
import { markCleared } from '../../sandbox/limits/discarded-disks';
import { fingerprintOf } from '../../secrets/encryption/cipher';
import { EncryptionRecords } from '../../secrets/encryption/encryption-records';
import { Keyring } from '../../secrets/encryption/keyring';
import {
  assertNoConflicts,
  findConflicts,
  importBackup,
  type ImportOptions,
  type ImportReport,
} from '../../storage/backup/backup';
import { type BackupItem, parseBackup } from '../../storage/backup/backup-format';
import type { Store } from '../../storage/store';
import { DataClearsRepository } from '../../storage/uploads/data-clears.repository';
import { findLocalServer } from '../client/local-server';
import { SettingsRestore } from './backup-settings';
import { restoredSshFile } from './backup-ssh';
import { diskEntries } from './disk-entries';
import * as format from './full-format';
import { StagedBackup } from './staged-backup';

interface Change {
  /** In the backup. */
  readonly path: string;
  /** On this machine. */
  readonly target: string;
  /** Whether something else is there. */
  readonly replaces: boolean;
}

/** Restores a full backup: `read` checks it, `restore` applies it, and `close` cleans up. */
export class FullImport {
  /** For the operator. */
  readonly notes: string[] = [];
  encryptionKey?: string;
  private readonly staged: StagedBackup;
  private readonly disksRoot: string;
  private readonly suffix = `replaced-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}`;
  private items: BackupItem[] = [];
  private leftOut: string[] = [];
  private ssh?: format.SshLayout;
  private variables?: SettingsRestore;

  constructor(private readonly settings: Settings) {
    this.disksRoot = join(settings.paths.data, 'disks');
    this.staged = new StagedBackup(this.disksRoot);
  }

  async read(input: Readable): Promise<void> {
    const { staged } = this;
    this.leftOut = await staged.unpack(input);
    this.ssh = (await staged.json(format.MANIFEST, format.manifestSchema)).ssh;
    this.items = parseBackup(await staged.read(format.STORE));
    const variables = await staged.json(format.SETTINGS, z.record(z.string(), z.string()));
    this.variables = new SettingsRestore(variables);
    for (const path of this.paths(format.PROJECT)) {
      if (sha256(await staged.read(path)) !== format.PROJECT.exec(path)?.[1])
        throw new Error(`its ${path} is damaged`);
    }
    if (staged.files.includes(format.ENCRYPTION_KEY))
      this.encryptionKey = String(await staged.read(format.ENCRYPTION_KEY)).trim();
  }

  /**
   * The store comes after the files, so that a running server finds an upload only once its `/data`
   * is there. Each step skips what is already done, so running it again finishes an interrupted one.
   */
  async restore(store: Store, options: ImportOptions): Promise<ImportReport> {
    const [files, disks] = [await this.planFiles(), await this.planDisks()];
    const conflicts = await findConflicts(store, this.items, options);
    for (const { replaces, target } of [...files, ...disks]) if (replaces) conflicts.push(target);
    if (!options.replace) assertNoConflicts('this server', conflicts);
    if (disks.some(({ target }) => existsSync(target))) await this.assertNoServer();
    for (const { target } of files) await assertWritable(dirname(await followLinks(target)));

    for (const path of this.paths(format.PROJECT))
      await store.archives.save(await this.staged.read(path));
    for (const disk of disks) await this.installDisk(disk);
    await this.supersedeClears(store);
    for (const file of files) await this.installFile(file);
    this.notes.push(...((await this.variables?.apply(this.settings)) ?? []));
    const report = await importBackup(store, this.items, options);
    await this.installEncryptionKey(store);
    this.notes.push(
      `Restored /data directories: ${disks.length}. Other files: ${files.length}. A running server needs a restart for new settings and keys.`,
      ...this.leftOut.map((what) => `Not in the backup: ${what}.`),
    );
    return report;
  }

  close(): Promise<void> {
    return this.staged.remove();
  }

  private paths(pattern: RegExp): string[] {
    return this.staged.files.filter((path) => pattern.test(path));
  }

  private async planFiles(): Promise<(Change & { bytes: Buffer })[]> {
    const changes = [];
    for (const path of this.staged.files) {
      const wanted = await this.restoredFile(path);
      if (!wanted) continue;
      const { file: target, bytes } = wanted;
      const present = await readFile(target).catch(ignoreMissing);
      // This machine's record of a job is the later one.
      if (present && (present.equals(bytes) || format.JOB.test(path))) continue;
      changes.push({ path, target, bytes, replaces: Boolean(present?.length) });
    }
    return changes;
  }

  private async restoredFile(path: string): Promise<{ file: string; bytes: Buffer } | undefined> {
    const { settings, staged, ssh } = this;
    if (ssh && format.SSH_FILE.test(path))
      return restoredSshFile(path, await staged.read(path), ssh, settings);
    if (format.JOB.test(path))
      return { file: join(settings.paths.data, path), bytes: await staged.read(path) };
    if (path !== format.ADMIN_KEY) return undefined;
    const [bytes, own] = [await staged.read(path), settings.access.adminKey];
    if (!own) return { file: join(settings.paths.config, 'admin.key'), bytes };
    if (own !== String(bytes).trim())
      this.notes.push("Kept this machine's own value of MCP_BOX_ADMIN_KEY.");
    return undefined;
  }

  private async planDisks(): Promise<Change[]> {
    const changes = [];
    for (const id of this.staged.disks) {
      const [path, target] = [`disks/${id}`, join(this.disksRoot, id)];
      const replaces = Boolean((await readdir(target).catch(ignoreMissing))?.length);
      const staged = join(this.staged.directory, path);
      if (existsSync(target) && (await digestOf(target)) === (await digestOf(staged))) continue;
      changes.push({ path, target, replaces });
    }
    return changes;
  }

  /** Its workers would go on using the directory that was replaced, even an empty one. */
  private async assertNoServer(): Promise<void> {
    const running = await findLocalServer([this.settings.home]);
    if (!running) return;
    running.agent.destroy();
    throw new Error(
      `Nothing was imported: an upload's /data cannot be replaced while the server at ${running.url.origin} runs. Stop it first.`,
    );
  }

  private async installDisk({ path, target, replaces }: Change): Promise<void> {
    if (replaces) {
      const kept = `${target}.${this.suffix}`;
      await rename(target, kept);
      this.notes.push(`Moved the earlier ${target} to ${kept}.`);
    }
    await rename(join(this.staged.directory, path), target);
    await syncDirectory(this.disksRoot);
  }

  /** A replica that was stopped when a `/data` was emptied would otherwise empty the restored one. */
  private async supersedeClears(store: Store): Promise<void> {
    for (const [id, time] of await new DataClearsRepository(store).latest()) {
      if (this.staged.disks.includes(id)) await markCleared(join(this.disksRoot, id), time);
    }
  }

  /** The earlier file is not kept beside the new one, where an `Include` might find it. */
  private async installFile(change: Change & { bytes: Buffer }): Promise<void> {
    const { path, target, replaces, bytes } = change;
    if (replaces) {
      const kept = join(this.settings.paths.data, this.suffix, path);
      await writePrivate(kept, await readFile(target));
      this.notes.push(`Moved the earlier ${target} to ${kept}.`);
    }
    await writePrivate(await followLinks(target), bytes);
  }

  /** A machine with a key of its own keeps that, and the secrets have been encrypted with it. */
  private async installEncryptionKey(store: Store): Promise<void> {
    const [key, keyring] = [this.encryptionKey, new Keyring(this.settings)];
    if (!key || (await keyring.configured())) return;
    const { fingerprint } = await new EncryptionRecords(store).state();
    if (!fingerprint || fingerprint === fingerprintOf(key)) await createKeyFile(keyring.file, key);
  }
}

async function writePrivate(file: string, bytes: Buffer): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await replaceFile(file, bytes);
}

/** What is missing will be made, so the nearest directory that exists decides. */
async function assertWritable(directory: string): Promise<void> {
  if (!existsSync(directory)) return assertWritable(dirname(directory));
  await access(directory, constants.W_OK).catch((cause: unknown) => {
    throw new Error(`Nothing was imported: this user cannot write in ${directory}.`, { cause });
  });
}

/** Covers names, modes, links and contents, but not times. */
async function digestOf(directory: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const entry of diskEntries(directory, '.', () => undefined)) {
    const { path, type, mode, size, linkpath, body } = entry;
    hash.update(JSON.stringify([path, type, path === '.' ? 0 : mode, size, linkpath]));
    for await (const chunk of body) hash.update(chunk);
  }
  return hash.digest('hex');
}
