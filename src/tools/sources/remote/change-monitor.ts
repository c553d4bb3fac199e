import { Logger } from '@nestjs/common';
import { sha256 } from '../../../common/sha256';
import type { ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import type { Listings } from '../../../sandbox/workers/listings';
import type { Declaration } from '../../../storage/uploads/stored-upload';
import { contentDefinitions, toolDefinitions } from '../../schemas/tool-definitions';
import { type Change, changesBetween, describeChanges } from './changes';
import { explain, RemoteError } from './remote-error';

const MIN_GAP_MS = 1000;
/** A server in steady use is checked this often, after an initial burst of quicker checks. */
const STEADY_GAP_MS = 60_000;
const BURST = 8;
/** Reading a result that is older than this triggers another check. */
const STALE_MS = 5000;

const logger = new Logger('Uploads');

/** Compares what a remote server declares with what is pinned, in the background. */
export class ChangeMonitor {
  private changes: readonly Change[] = [];
  private changed?: string;
  private unreachable?: string;
  private failures = 0;
  private digest?: string;
  private checkedAt = -Infinity;
  /** For rate limiting: when the checks so far would have ended, had they been `STEADY_GAP_MS` apart. */
  private paidUpAt = -Infinity;
  private isWanted = false;
  /** Whether a call has had an answer since the last check. */
  private hasAnswered = false;
  private state: 'waiting' | 'checking' | 'stopped' = 'waiting';
  private next?: { readonly at: number; readonly timer: NodeJS.Timeout };

  constructor(
    private readonly program: ProgramOptions,
    private readonly pinned: Declaration,
    private readonly intervalMs: number,
    private readonly read: () => Promise<Listings>,
  ) {
    this.schedule(performance.now() + intervalMs);
  }

  /** What the last check found. */
  warnings(): string[] {
    const isStale = performance.now() - this.checkedAt > STALE_MS;
    if (this.isWanted || isStale) this.schedule(this.checkedAt + MIN_GAP_MS);
    const unreachable = this.hasAnswered ? undefined : this.unreachable;
    return [this.changed, unreachable].filter((warning) => warning !== undefined);
  }

  hasChanged(tool: string): boolean {
    return this.changes.some(({ noun, name }) => noun === 'tool' && name === tool);
  }

  afterCall(wasAnswered: boolean): void {
    this.hasAnswered = wasAnswered;
    this.checkSoon();
  }

  checkSoon(): void {
    this.isWanted = true;
    this.schedule(Math.max(this.checkedAt + MIN_GAP_MS, this.paidUpAt - BURST * STEADY_GAP_MS));
  }

  stop(): void {
    this.state = 'stopped';
    clearTimeout(this.next?.timer);
  }

  private schedule(at: number): void {
    if (this.state !== 'waiting' || (this.next && this.next.at <= at)) return;
    clearTimeout(this.next?.timer);
    const delay = Math.max(0, at - performance.now());
    this.next = { at, timer: setTimeout(() => void this.check(), delay).unref() };
  }

  private async check(): Promise<void> {
    [this.state, this.next, this.isWanted] = ['checking', undefined, false];
    const found = await this.read().catch((error: Error) => error);
    if ((this.state as string) === 'stopped') return;
    [this.state, this.hasAnswered] = ['waiting', false];
    this.checkedAt = performance.now();
    const latest = this.checkedAt + (BURST + 1) * STEADY_GAP_MS;
    this.paidUpAt = Math.min(Math.max(this.paidUpAt, this.checkedAt) + STEADY_GAP_MS, latest);
    if (found instanceof Error) this.onFailure(found);
    else this.compare(found);
    this.schedule(this.checkedAt + this.intervalMs);
    if (this.isWanted) this.checkSoon();
  }

  /** One failure may be a restart, so it is tried again before anybody is told. */
  private onFailure(error: Error): void {
    if (++this.failures === 1) return this.checkSoon();
    const isNews = this.unreachable === undefined;
    this.unreachable = this.explain(error);
    if (isNews) logger.warn(this.unreachable);
  }

  private compare(listings: Listings): void {
    const { name } = this.program;
    if (this.unreachable) logger.log(`The remote server of "${name}" answers again.`);
    [this.failures, this.unreachable] = [0, undefined];
    // Checking definitions compiles their schemas, which is slow.
    const digest = sha256(JSON.stringify(listings));
    if (digest === this.digest) return;
    this.digest = digest;
    const before = this.changed;
    this.changed = this.describe(listings);
    if (this.changed && this.changed !== before) logger.warn(this.changed);
  }

  private describe(listings: Listings): string | undefined {
    const { name } = this.program;
    const served = 'The Box still serves what was pinned.';
    try {
      const current = { tools: toolDefinitions(listings.tools), ...contentDefinitions(listings) };
      this.changes = changesBetween(this.pinned, current);
    } catch (error) {
      const invalid = new RemoteError(
        `now declares something that is not valid. ${(error as Error).message}`,
      );
      return `${this.explain(error instanceof LoadError ? invalid : error)} ${served}`;
    }
    if (this.changes.length === 0) return undefined;
    const what = this.explain(new RemoteError(`has ${describeChanges(this.changes)}`));
    return `${what} ${served} To accept the change, upgrade "${name}".`;
  }

  private explain(error: unknown): string {
    return explain(error, `of "${this.program.name}"`, this.program.mask);
  }
}
