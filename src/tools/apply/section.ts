import type { Caller } from '../../access/caller';
import type { Transaction } from '../../storage/transaction';
import type { SectionName } from './section-names';

export type Sections = Partial<Record<SectionName, object>>;

/** Marks an entry that an apply added. Only those may be pruned. */
export type Applied<Entry> = Entry & { readonly applied?: true };

/**
 * One section of `box.yaml`: records by name, which only an admin may change. `SectionsService` compares,
 * plans and prunes. A method refuses an entry by throwing a `Refusal`.
 */
export interface Section<Entry extends object = object> {
  /** The entry as it would be stored, with every field present. Its fields are compared one by one. */
  parse(name: string, written: unknown): Entry;
  /** For an entry that is new or has changed, and names something that may be in the same file. */
  check?(entry: Entry, file: Sections, tx?: Transaction): Promise<void>;
  stored(tx?: Transaction): Promise<ReadonlyMap<string, Applied<Entry>>>;
  /** Called only for an entry that is new or has changed. It writes the audit entry too. */
  save(caller: Caller, name: string, entry: Applied<Entry>, tx: Transaction): void | Promise<void>;
  assertRemovable?(name: string, tx?: Transaction): Promise<void>;
  remove(caller: Caller, name: string, tx: Transaction): void | Promise<void>;
  /** Called after a commit that changed it. Resolves once every replica applies the change. */
  propagate(): Promise<void>;
}
