import fs from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../common/disk';
import { localTime } from '../common/local-time';

const CURRENT = 'mcpbox.log';
const ARCHIVE = /^mcpbox\.log\.(\d{4}-\d\d-\d\d)(?:\.(\d+))?$/;
const DAYS_KEPT = 5;
/** The current file may take this share of the limit, and the archives the rest. */
const FILE_SHARE = 1 / 8;
/** Other processes write too, so the size is read from the file, this many times as it fills. */
const CHECKS_PER_FILE = 64;
/** There is no file yet, or another process has got there first. */
const NOTHING_TO_ROTATE = new Set<string | undefined>(['ENOENT', 'ENOTDIR', 'EEXIST']);

interface Archive {
  readonly path: string;
  readonly day: string;
  /** Infinite for the day's last file, which has no number. */
  readonly part: number;
}

/**
 * `mcpbox.log`, which the first line of each local day moves to `mcpbox.log.YYYY-MM-DD`. When it
 * is full before that, it moves to `mcpbox.log.YYYY-MM-DD.N`.
 *
 * Each line is appended at once and by path. So an exit has no buffer to lose, and no process
 * goes on writing to a file that another has rotated or deleted.
 */
export class RotatingLogFile {
  private readonly path: string;
  private readonly fileBytes: number;
  private readonly checkBytes: number;
  private preparedDay?: string;
  private uncheckedBytes = 0;
  private failing = false;

  /** `onFailure` is called once for each run of failures. Every later line is still attempted. */
  constructor(
    private readonly directory: string,
    private readonly maxBytes: number,
    private readonly onFailure: (problem: string) => void,
  ) {
    this.path = join(directory, CURRENT);
    this.fileBytes = maxBytes * FILE_SHARE;
    this.checkBytes = this.fileBytes / CHECKS_PER_FILE;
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
    const bytes = Buffer.byteLength(line);
    this.uncheckedBytes += bytes;
    if (today !== this.preparedDay || this.uncheckedBytes > this.checkBytes) {
      this.preparedDay = today;
      this.uncheckedBytes = 0;
      this.rotate(today, bytes);
    }
    // A write that a full disk cut short must not spoil the next line too.
    const text = this.failing && sizeOf(this.path) > 0 ? `\n${line}` : line;
    try {
      fs.appendFileSync(this.path, text, { mode: 0o600 });
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      fs.mkdirSync(this.directory, { recursive: true });
      fs.appendFileSync(this.path, text, { mode: 0o600 });
    }
  }

  private rotate(today: string, lineBytes: number): void {
    try {
      const { mtime, size } = fs.statSync(this.path);
      const day = localDay(mtime);
      const isFull = size > 0 && size + lineBytes + this.checkBytes > this.fileBytes;
      if (day >= today && !isFull) return;
      const archive = `${this.path}.${day}${isFull ? `.${this.nextPart(day)}` : ''}`;
      // Only one of the processes that share the file can create the name, and that one rotates.
      fs.writeFileSync(archive, '', { flag: 'wx' });
      fs.renameSync(this.path, archive);
      this.removeOldArchives(today);
    } catch (error) {
      if (!NOTHING_TO_ROTATE.has(errorCode(error))) this.report('rotate', error);
    }
  }

  /** Newest first. */
  private archives(): Archive[] {
    return fs
      .readdirSync(this.directory)
      .flatMap((name) => {
        const [, day, part = Infinity] = ARCHIVE.exec(name) ?? [];
        return day ? [{ path: join(this.directory, name), day, part: Number(part) }] : [];
      })
      .sort((a, b) => b.day.localeCompare(a.day) || b.part - a.part);
  }

  private nextPart(day: string): number {
    const last = this.archives().find((each) => each.day === day && each.part !== Infinity);
    return (last?.part ?? 0) + 1;
  }

  private removeOldArchives(today: string): void {
    const earlierDays = new Set<string>();
    let bytes = this.fileBytes;
    for (const { path, day } of this.archives()) {
      if (day !== today) earlierDays.add(day);
      bytes += sizeOf(path);
      if (earlierDays.size > DAYS_KEPT || bytes > this.maxBytes) fs.rmSync(path, { force: true });
    }
  }

  private report(action: string, error: unknown): void {
    this.onFailure(
      `Cannot ${action} ${this.path} (${(error as Error).message}). ` +
        'Check the permissions and free space of its directory. The server carries on.',
    );
  }
}

function sizeOf(path: string): number {
  return fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

function localDay(date: Date): string {
  return localTime(date).slice(0, 10);
}
