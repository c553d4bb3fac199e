import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { InvalidError, UnavailableError } from '../common/refusals';
import type { AuditEvent, Journal, JournalName } from './journal';

/** What importing an upload found. It is kept by the hash of the code, so a start needs no Python. */
export interface Declaration {
  readonly tools: readonly Tool[];
  readonly resources?: readonly Resource[];
  readonly resourceTemplates?: readonly ResourceTemplateType[];
  readonly prompts?: readonly Prompt[];
  /** Every package of the upload's environment, at the exact version that was resolved. */
  readonly pins: readonly string[];
}

export interface StoredUpload {
  readonly name: string;
  readonly code: string;
  /** The id of the caller who added it; absent from entries written by hand. */
  readonly owner?: string;
  /** What the Box keeps about the upload besides its code. A person may have edited it. */
  readonly profile?: unknown;
  /** Absent until this exact code has been imported. */
  readonly declaration?: Declaration;
}

export interface StoreContents {
  /** All that is stored, understood or not, in the form that `mcp-tool.json` has. */
  readonly entries: readonly unknown[];
  /** In the order in which they were added; names are unique. */
  readonly uploads: readonly StoredUpload[];
  /** Where each upload stands in `entries`, by name. */
  readonly places: ReadonlyMap<string, number>;
  /** One sentence for each entry that is kept but cannot be served, such as one with no code. */
  readonly oddEntries: readonly string[];
}

/** Besides uploads, a store keeps JSON values by kind and id. `server` holds those of which there is one. */
export const RECORD_KINDS = ['server', 'secrets', 'keys', 'archives'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export interface RecordChange {
  readonly kind: RecordKind;
  readonly id: string;
  /** Absent to delete the record. */
  readonly value?: unknown;
}

export interface EntryChange {
  /** Absent to add the entry at the end. */
  readonly index?: number;
  /** Absent to delete the entry at `index`. */
  readonly entry?: unknown;
}

/**
 * PostgreSQL applies these in one transaction. The file store writes the entries last and all at
 * once, so a record must mean nothing until the entries that come with it are there.
 */
export interface Changes {
  readonly records?: readonly RecordChange[];
  /** By `declarationKey`. */
  readonly declarations?: ReadonlyMap<string, Declaration>;
  readonly entries?: readonly EntryChange[];
  /** For the audit trail. The file store adds it right after the change. */
  readonly event?: AuditEvent;
}

export interface RecordReader {
  record(kind: RecordKind, id: string): Promise<unknown>;
  recordIds(kind: RecordKind): Promise<string[]>;
  records(kind: RecordKind): Promise<ReadonlyMap<string, unknown>>;
}

/** Returns what to change, if anything. It may be run again, and what it throws changes nothing. */
export type Edit = (
  current: StoreContents,
  reader: RecordReader,
) => Changes | undefined | Promise<Changes | undefined>;

/** The store cannot be read or written now. The message names the cause and the remedy. */
export class StoreUnavailableError extends UnavailableError {}

/** The store will never take what was to be written, so it is no use trying again. */
export class UnstorableError extends InvalidError {}

/** Where uploads, and all else that outlasts the server, are kept. */
export abstract class Store {
  private readonly listeners: (() => unknown)[] = [];
  private told?: Promise<unknown>;

  /** For the start-up summary, such as `file /srv/box/config/mcp-tool.json`. Holds no secret. */
  abstract readonly description: string;
  /** Whether servers that have homes of their own may be using it too. */
  abstract readonly isRemote: boolean;
  /** An edit uses the reader that it is given instead. */
  abstract readonly reader: RecordReader;
  abstract readonly journals: Readonly<Record<JournalName, Journal>>;

  /** True where no notification of another server's change comes, so a copy in memory may be stale. */
  get needsCatchUp(): boolean {
    return false;
  }

  /** What the operator should know about this store at the start. */
  warnings(): string[] {
    return [];
  }

  abstract read(): Promise<StoreContents>;

  /** Edits take turns, across all processes. Resolves, once it is durable, to whether it wrote. */
  abstract update(edit: Edit): Promise<boolean>;

  /** Records what the import of an entry that had no declaration found. */
  abstract saveDeclaration(key: string, declaration: Declaration): Promise<void>;

  abstract close(): Promise<void>;

  /** `update`, which resolves only once the listeners have dealt with the change too. */
  async updateAndCatchUp(edit: Edit): Promise<void> {
    await this.update(edit);
    const before = this.told;
    await this.lookForChanges();
    // No notice comes while the connection that listens is down.
    if (this.told === before) this.announce();
    await this.told;
  }

  /** Calls the listener, which never rejects, soon after anyone may have changed the contents. */
  onChange(listener: () => unknown): void {
    this.listeners.push(listener);
    // A change may have been announced since its owner's first read.
    if (this.told) this.told = Promise.all([this.told, listener()]);
  }

  /** Resolves once the listeners have dealt with all that anyone has written. Never rejects. */
  async catchUp(): Promise<void> {
    await this.lookForChanges();
    await this.told;
  }

  /** Calls `announce` where there are any. */
  protected abstract lookForChanges(): void | Promise<void>;

  protected announce(): void {
    this.told = Promise.all(this.listeners.map((listener) => listener()));
  }
}
