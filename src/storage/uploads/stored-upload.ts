import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { ADMIN_ID, isIssuedId } from '../../common/caller-ids';
import { isObject } from '../../common/is-object';
import { sha256 } from '../../common/sha256';

/** What importing an upload found. It is kept by the hash of the code, so a start needs no Python. */
export interface Declaration {
  readonly tools: readonly Tool[];
  readonly resources?: readonly Resource[];
  readonly resourceTemplates?: readonly ResourceTemplateType[];
  readonly prompts?: readonly Prompt[];
  /** Every package of the upload's environment, at the exact version that was resolved. */
  readonly pins: readonly string[];
  /** What else its kind of source needs to install those again, such as a `package-lock.json`. */
  readonly lockfile?: string;
}

/** Storage knows only that a source has a kind, and may name an archive. */
const sourceSchema = z.looseObject({ kind: z.string(), archive: z.string().optional() });
export type StoredSource = z.output<typeof sourceSchema>;

const metadataSchema = z.object({
  /** Lasts through all versions, and ties the upload to its `/data` and its history. */
  id: z.string().regex(/^[\da-f]{16,64}$/),
  version: z.int().positive(),
  saved_at: z.string().optional(),
  saved_by: z.string().optional(),
  /** The version that a rollback brought back as this one. */
  restored_from: z.int().optional(),
  disabled: z.boolean().optional(),
  disabled_by: z.string().optional(),
  /** It was imported under a policy, or restored, so it may differ from another upload of its code. */
  own_declaration: z.boolean().optional(),
  /** Absent from a Python file, whose source is its code. */
  source: sourceSchema.optional(),
  /** Goes before the names of its tools and prompts. */
  prefix: z.string().optional(),
  /** It was added by `apply`, so an apply with `prune` may remove it. */
  applied: z.boolean().optional(),
});
/** An entry that was written by hand may lack any of the fields, or have others. */
const writtenMetadata = metadataSchema.partial().loose();

/** What the Box keeps about an upload besides its code. It is stored as the entry's `mcp_box`. */
export interface UploadMetadata<Policy = unknown> extends Readonly<
  z.output<typeof metadataSchema>
> {
  /** Absent where it is the default. Storage does not know the rules for policies, so it checks none. */
  readonly policy?: Policy;
}

/** An upload as its entry has it. A person may have written anything in place of the metadata. */
export interface UploadEntry {
  readonly name: string;
  readonly code: string;
  /** The id of the caller who added it; absent from entries written by hand. */
  readonly owner?: string;
  readonly metadata?: unknown;
  /** Absent until this exact code has been imported. */
  readonly declaration?: Declaration;
}

export interface StoredUpload<Policy = unknown> extends UploadEntry {
  readonly metadata: UploadMetadata<Policy>;
  /** Why the stored metadata cannot be trusted. Such an upload is not served until an admin repairs it. */
  readonly damage?: string;
}

export function parseUpload(entry: UploadEntry): StoredUpload {
  const { data, error } = writtenMetadata.safeParse(entry.metadata ?? {});
  return {
    ...entry,
    metadata: { ...data, id: data?.id ?? historyId(entry), version: data?.version ?? 1 },
    ...(error && { damage: `Its mcp_box is not valid: ${z.prettifyError(error)}` }),
  };
}

/** The text by whose hash an upload's declaration is kept. */
export function declarationKey({ name, code, metadata }: UploadEntry): string {
  const { own_declaration, prefix } = isObject(metadata) ? metadata : {};
  const key = own_declaration === true ? `${name}\0${code}` : code;
  return typeof prefix === 'string' ? `${prefix}\0\0${key}` : key;
}

export function authorOf({ owner }: Pick<UploadEntry, 'owner'>): string {
  return owner !== undefined && isIssuedId(owner) ? owner : ADMIN_ID;
}

/** A history belongs to an author and a name. This is also the id of an upload that has none of its own. */
export function historyId(upload: Pick<UploadEntry, 'owner' | 'name'>): string {
  return sha256(JSON.stringify([authorOf(upload), upload.name])).slice(0, 32);
}
