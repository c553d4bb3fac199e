import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { constants, createGzip } from 'node:zlib';
import { ignoreMissing } from '../../common/disk';
import { readKeyFile } from '../../common/key-file';
import { VERSION } from '../../common/version';
import type { Settings } from '../../config/settings';
import { awaitsDiscard } from '../../sandbox/limits/discarded-disks';
import { encryptionStateOf } from '../../secrets/encryption/backup-secrets';
import { Keyring } from '../../secrets/encryption/keyring';
import {
  type BackedUpArchive,
  type BackupItem,
  formatBackup,
} from '../../storage/backup/backup-format';
import { SecretsRepository } from '../../storage/records/secrets.repository';
import { exportSettings } from './backup-settings';
import { sshEntries, sshLayoutOf } from './backup-ssh';
import { diskEntries } from './disk-entries';
import * as format from './full-format';
import { fileEntry, type TarEntry, writeTar } from './tar-stream';

/** A tool may have made any number of files that cannot be saved. */
const MAX_NAMED_FILES = 50;
const GZIP = { level: constants.Z_BEST_SPEED, chunkSize: 256 * 1024 };

/** Writes the store and what the server keeps beside it, one file at a time. */
export class FullExport {
  readonly leftOut = ['the call log, long calls, logs and the cache'];
  disks = 0;
  private readonly leaveOut = (what: string): void => void this.leftOut.push(what);

  constructor(
    private readonly settings: Settings,
    private readonly withKeys: boolean,
    /** When each upload's `/data` was last emptied or purged, by the upload's id. */
    private readonly clears: ReadonlyMap<string, number>,
  ) {}

  stream(items: BackupItem[], archives: AsyncIterable<BackedUpArchive>): Readable {
    const tar = writeTar(this.withEnd(this.entries(items, archives)));
    // An error reaches the reader of the result.
    return pipeline(Readable.from(tar, { objectMode: false }), createGzip(GZIP), () => undefined);
  }

  private async *withEnd(entries: AsyncIterable<TarEntry>): AsyncIterable<TarEntry> {
    let count = 0;
    for await (const entry of entries) {
      count++;
      yield entry;
    }
    yield jsonEntry(format.END, { entries: count, left_out: this.leftOut });
  }

  private async *entries(
    items: BackupItem[],
    archives: AsyncIterable<BackedUpArchive>,
  ): AsyncIterable<TarEntry> {
    const { settings, withKeys, leaveOut } = this;
    const hasHosts = settings.gateway.toolsets.includes('hostops');
    yield jsonEntry(format.MANIFEST, {
      mcp_box_full_backup: format.FULL_FORMAT,
      version: VERSION,
      created_at: new Date().toISOString(),
      ssh: hasHosts ? sshLayoutOf(settings) : undefined,
    });
    if (withKeys) yield* this.keys(items);
    else leaveOut('the admin key and the encryption key (--with-keys adds them)');

    const lines = [];
    for await (const line of formatBackup(items)) lines.push(Buffer.from(line));
    yield fileEntry(format.STORE, lines);
    for await (const { archive, bytes } of archives)
      yield fileEntry(`projects/${archive}.tar.gz`, [bytes]);
    yield jsonEntry(format.SETTINGS, await exportSettings(withKeys, leaveOut));
    if (hasHosts) yield* sshEntries(settings, withKeys, leaveOut);
    else leaveOut('the SSH files, as MCP_BOX_TOOLSETS has no hostops');
    yield* this.jobs();
    yield* this.diskContents();
  }

  private async *keys(items: BackupItem[]): AsyncIterable<TarEntry> {
    const { access, paths } = this.settings;
    const adminKey = access.adminKey ?? (await readKeyFile(join(paths.config, 'admin.key')));
    if (adminKey) yield fileEntry(format.ADMIN_KEY, [Buffer.from(`${adminKey}\n`)]);
    else this.leaveOut('the admin key, as this machine has none');

    const records = items.filter((item) => 'kind' in item);
    const key = await new Keyring(this.settings).find(encryptionStateOf(records).fingerprint);
    if (key) {
      yield fileEntry(format.ENCRYPTION_KEY, [Buffer.from(`${key}\n`)]);
    } else if (records.some(({ kind }) => kind === SecretsRepository.kind)) {
      throw new Error(
        'Nothing was exported: this machine lacks the encryption key of the secrets. Set MCP_BOX_ENCRYPTION_KEY, or leave out --with-keys.',
      );
    }
  }

  /** Detached jobs go on running on their hosts, and the restored server finds them by these. */
  private async *jobs(): AsyncIterable<TarEntry> {
    const { data } = this.settings.paths;
    for (const name of (await readdir(join(data, 'jobs')).catch(ignoreMissing)) ?? []) {
      const path = `jobs/${name}`;
      const bytes =
        format.JOB.test(path) && (await readFile(join(data, path)).catch(ignoreMissing));
      if (bytes) yield fileEntry(path, [bytes]);
    }
  }

  private async *diskContents(): AsyncIterable<TarEntry> {
    const root = join(this.settings.paths.data, 'disks');
    let skipped = 0;
    const leaveOut = (what: string): void => {
      if (++skipped <= MAX_NAMED_FILES) this.leaveOut(what);
    };
    const found = (await readdir(root, { withFileTypes: true }).catch(ignoreMissing)) ?? [];
    for (const disk of found.filter(({ name }) => format.DISK.test(name))) {
      const [path, directory] = [`disks/${disk.name}`, join(root, disk.name)];
      const clearedAt = this.clears.get(disk.name);
      if (!disk.isDirectory()) {
        leaveOut(`${path}, as it is not a directory`);
      } else if (clearedAt !== undefined && (await awaitsDiscard(directory, clearedAt))) {
        leaveOut(`${path}, as it was emptied or purged on another replica`);
      } else {
        this.disks++;
        yield* diskEntries(directory, path, leaveOut);
      }
    }
    if (skipped > MAX_NAMED_FILES) this.leaveOut(`${skipped - MAX_NAMED_FILES} more in disks/`);
  }
}

function jsonEntry(path: string, value: object): TarEntry {
  return fileEntry(path, [Buffer.from(`${JSON.stringify(value, null, 2)}\n`)]);
}
