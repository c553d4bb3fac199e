import { once } from 'node:events';
import { mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { definitions } from '../../../config/definitions';
import { quoteLimit } from '../../../config/limit';
import { Settings } from '../../../config/settings';
import { markUsed } from '../../../sandbox/environments/directory-cache';
import { EnvironmentsService } from '../../../sandbox/environments/environments.service';
import { LoadError, SandboxUnavailableError } from '../../../sandbox/sandbox.errors';
import { ARCHIVE_HASH, ArchivesRepository } from '../../../storage/archives/archives.repository';
import type { CanonicalArchive } from './archive/canonical-archive';
import { folderNameOf, type GitAddress, withoutLogin } from './archive/git-address';
import type { NormaliseReply, NormaliseRequest } from './archive/normalise.thread';
import { ArchiveError, type ProjectLimits, tooLarge } from './archive/project-files';
import { BYTES_PER_ENTRY } from './archive/read-archive';
import { unpack } from './archive/unpack';

const THREAD = join(__dirname, 'archive', 'normalise.thread.js');
/** Each holds a whole project in memory. */
const THREADS_AT_ONCE = 2;

export interface SavedArchive extends Omit<CanonicalArchive, 'archive'> {
  readonly hash: string;
}

/** Takes in the archives of projects, and unpacks them for workers. */
@Injectable()
export class ArchivesService {
  readonly limits: ProjectLimits;
  /** Of an archive as it is sent. */
  readonly maxArchiveBytes: number;
  private readonly inTurn = pLimit(THREADS_AT_ONCE);

  constructor(
    private readonly settings: Settings,
    private readonly archives: ArchivesRepository,
    private readonly environments: EnvironmentsService,
  ) {
    this.limits = { bytes: settings.limits.projectBytes, files: settings.limits.projectFiles };
    this.maxArchiveBytes = this.limits.bytes + this.limits.files * BYTES_PER_ENTRY;
  }

  /** Stores a zip, a tar or a tar.gz in its canonical form. */
  async save(bytes: Buffer): Promise<SavedArchive> {
    const { archive, ...size } = await this.inTurn(() => this.normalise(bytes));
    return { hash: await this.archives.save(archive), ...size };
  }

  /** Fetches a public repository in a sandbox, and stores its files. */
  async saveRepository(address: GitAddress): Promise<SavedArchive & { commit: string }> {
    if (!/^https?:/i.test(address.url) || withoutLogin(address.url) !== address.url) {
      throw new LoadError(
        'The server fetches only a public repository, by an http(s) URL with no login. ' +
          'For any other, send an archive of its files.',
      );
    }
    const scratch = await mkdtemp(join(tmpdir(), 'mcp-box-git-'));
    try {
      const file = join(scratch, 'snapshot');
      const commit = await this.environments.withBuilder(`Fetching ${address.url}`, (builder) =>
        builder.snapshot(address, folderNameOf(address), file),
      );
      if ((await stat(file)).size > this.maxArchiveBytes) throw tooLarge(this.limits);
      return { ...(await this.save(await readFile(file))), commit };
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  async read(hash: string): Promise<Buffer> {
    const archive = await this.archives.read(hash);
    if (archive) return archive;
    throw new LoadError(`The server does not have archive:${hash}. Send the project again.`);
  }

  /** The project's files, in a world-readable directory of the cache that must not be changed. */
  async directoryOf(hash: string): Promise<string> {
    try {
      return await this.environments.cache.obtain(cacheEntry(hash), async (build) =>
        unpack(await this.read(hash), build.output),
      );
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).syscall) throw error;
      throw new SandboxUnavailableError(
        `Unpacking the project failed: ${(error as Error).message}. Make ${this.settings.paths.cache} ` +
          `writable, or set ${definitions.general.cacheDir.name}.`,
      );
    }
  }

  /** Keeps its directory in the cache, where a worker that started long ago may still read it. */
  markInUse(hash: string): void {
    if (ARCHIVE_HASH.test(hash)) markUsed(join(this.settings.paths.cache, cacheEntry(hash)));
  }

  /** In a thread, since a `.gitignore` becomes regular expressions, which may run for any time. */
  private async normalise(bytes: Buffer): Promise<CanonicalArchive> {
    const { limits } = this.settings;
    const workerData: NormaliseRequest = { bytes, limits: this.limits };
    const thread = new Worker(THREAD, { workerData });
    const signal = AbortSignal.timeout(Math.ceil(limits.importSeconds * 1000));
    try {
      const [reply] = (await once(thread, 'message', { signal })) as [NormaliseReply];
      if ('refusal' in reply) throw new ArchiveError(reply.refusal);
      const { buffer, byteOffset, length } = reply.archive;
      return { ...reply, archive: Buffer.from(buffer, byteOffset, length) };
    } catch (error) {
      if (!signal.aborted) throw error;
      const limit = quoteLimit(limits, 'importSeconds');
      throw new ArchiveError(`Reading the archive took longer than ${limit} seconds.`);
    } finally {
      void thread.terminate();
    }
  }
}

function cacheEntry(hash: string): string {
  return `projects/${hash.slice(0, 32)}`;
}
