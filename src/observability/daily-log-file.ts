import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../common/disk';
import { localDay } from './local-time';

const CURRENT = 'mcpbox.log';
const ARCHIVE = /^mcpbox\.log\.\d{4}-\d\d-\d\d$/;
const DAYS_KEPT = 5;
/** There is no file yet, or another process has got there first. */
const NOTHING_TO_ROTATE = new Set<string | undefined>(['ENOENT', 'ENOTDIR', 'EEXIST']);

/**
 * `mcpbox.log`, which the first line of each local day moves to `mcpbox.log.YYYY-MM-DD`.
 *
 * Each line is appended at once and by path. So an exit has no buffer to lose, and no process
 * goes on writing to a file that another has rotated or deleted.
 */
export class DailyLogFile {
  private readonly path: string;
  private preparedDay?: string;
  private failing = false;

  /** `onFailure` hears of each spell of failures once. Every later line is still tried. */
  constructor(
    private readonly directory: string,
    private readonly onFailure: (problem: string) => void,
  ) {
    this.path = join(directory, CURRENT);
  }

  write(line: string): void {
    try {
      this.append(line);
      this.failing = false;
    } catch (error) {
      if (!this.failing) this.report('write', error);
      this.failing = true;
    }
  }

  private append(line: string): void {
    const today = localDay(new Date());
    if (today !== this.preparedDay) {
      this.preparedDay = today;
      this.rotate(today);
    }
    // A write that a full disk cut short must not spoil the next line too.
    const text = this.failing && this.size() > 0 ? `\n${line}` : line;
    try {
      appendFileSync(this.path, text, { mode: 0o600 });
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      mkdirSync(this.directory, { recursive: true });
      appendFileSync(this.path, text, { mode: 0o600 });
    }
  }

  private size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  private rotate(today: string): void {
    try {
      const lastWritten = localDay(statSync(this.path).mtime);
      if (lastWritten >= today) return;
      const archive = `${this.path}.${lastWritten}`;
      // Only one of the processes that share the file can create the name, and that one rotates.
      writeFileSync(archive, '', { flag: 'wx' });
      renameSync(this.path, archive);
      this.removeOldArchives();
    } catch (error) {
      if (!NOTHING_TO_ROTATE.has(errorCode(error))) this.report('rotate', error);
    }
  }

  private removeOldArchives(): void {
    const archives = readdirSync(this.directory).filter((name) => ARCHIVE.test(name));
    for (const name of archives.sort().slice(0, -DAYS_KEPT)) {
      rmSync(join(this.directory, name), { force: true });
    }
  }

  private report(action: string, error: unknown): void {
    this.onFailure(
      `Cannot ${action} ${this.path} (${(error as Error).message}). ` +
        'Check the permissions and free space of its directory. The server carries on.',
    );
  }
}
