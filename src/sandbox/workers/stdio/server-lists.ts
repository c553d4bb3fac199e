import { isObject } from '../../../common/is-object';
import { within } from '../../../common/within';
import { GuestRpcError } from '../../sandbox.errors';
import { printable } from '../guest-output';
import { type Listings, readListings, readPages } from '../listings';
import { toolLogger, type Worker } from '../worker';

/** How long after its start a server may take to declare its tools. */
const LATE_MS = 5000;
/** A list that has not changed for this long is considered complete. */
const SETTLE_MS = 500;

/** Reads what a stdio server declares, which some add to in the moments after they have started. */
export class ServerLists {
  private tools = new Set<unknown>();
  private deadline = 0;
  private changes = 0;
  private wake?: () => void;
  private nextChange?: Promise<void>;

  constructor(private readonly worker: Worker) {}

  async load(): Promise<void> {
    await this.read('tools');
    this.deadline = performance.now() + LATE_MS;
  }

  onChanged(): void {
    this.changes++;
    this.wake?.();
    this.nextChange = undefined;
  }

  async readSettled(): Promise<Listings> {
    const { tools } = this.worker.capabilities;
    const mayChange = isObject(tools) && tools.listChanged === true;
    for (;;) {
      const seen = this.changes;
      const listings = await readListings(this.worker, (key) => this.read(key));
      const isEmpty = Object.values(listings).flat().length === 0;
      const waitMs = isEmpty ? LATE_MS : mayChange ? SETTLE_MS : 0;
      if (!(await this.changesAfter(seen, waitMs))) return listings;
    }
  }

  mayYetDeclare(tool: string): boolean {
    return !this.tools.has(tool) && performance.now() < this.deadline;
  }

  /** After the deadline the call is sent anyway, and the server reports the unknown tool. */
  async waitFor(tool: string): Promise<void> {
    let seen;
    do {
      seen = this.changes;
      await this.read('tools');
    } while (!this.tools.has(tool) && (await this.changesAfter(seen, LATE_MS)));
  }

  private async changesAfter(seen: number, waitMs: number): Promise<boolean> {
    const msLeft = this.deadline - performance.now();
    if (msLeft > 0 && this.changes === seen) {
      this.nextChange ??= new Promise((resolve) => (this.wake = resolve));
      await within(Math.min(waitMs, msLeft), this.nextChange);
    }
    return msLeft > 0 && this.changes !== seen;
  }

  private async read(key: keyof Listings): Promise<unknown[]> {
    try {
      const items = await readPages(this.worker, key);
      if (key === 'tools') this.tools = new Set(items.map((tool) => isObject(tool) && tool.name));
      return items;
    } catch (error) {
      // As with a client, a server whose other lists are broken can still serve its tools.
      if (key === 'tools' || !(error instanceof GuestRpcError)) throw error;
      const { name, mask } = this.worker.program;
      const reason = (mask?.text(error.message) ?? error.message).slice(0, 200);
      toolLogger.warn(
        printable(`${name}: its ${key} cannot be listed, and are left out: ${reason}`),
      );
      return [];
    }
  }
}
