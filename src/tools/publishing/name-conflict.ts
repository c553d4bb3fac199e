import type { Caller } from '../../access/caller';
import { keysOf } from '../../catalogue/catalogue-key';
import { ConflictError } from '../../common/refusals';
import type { StoredUpload } from '../../storage/uploads/stored-upload';

/** The upload's name, or a name or URI that it declares, belongs to another upload. */
export class NameTakenError extends ConflictError {
  constructor(
    readonly conflict: string,
    advice?: string,
  ) {
    super(advice ? `${conflict} ${advice}` : conflict);
  }
}

export function alreadyExists(name: string): string {
  return `An upload named "${name}" already exists. Remove it first, or choose another name.`;
}

/** Why the upload cannot join the others, or undefined where it can. */
export function nameConflict(
  upload: Pick<StoredUpload, 'name' | 'declaration'>,
  others: readonly Pick<StoredUpload, 'name' | 'declaration'>[],
): string | undefined {
  if (others.some(({ name }) => name === upload.name)) return alreadyExists(upload.name);
  const declared = new Map(
    keysOf(upload.declaration ?? {}).map(({ kind, key, label }) => [`${kind} ${key}`, label]),
  );
  if (declared.size === 0) return undefined;
  for (const other of others) {
    for (const { kind, key } of keysOf(other.declaration ?? {})) {
      const label = declared.get(`${kind} ${key}`);
      if (label) return `${label} is taken by the upload "${other.name}".`;
    }
  }
  return undefined;
}

/** A non-admin learns that a name is taken, but not by which upload. */
export function assertFree(
  caller: Caller,
  upload: StoredUpload,
  conflict: string | undefined,
): void {
  if (conflict === undefined) return;
  const told = caller.permissions ? conflict.replace(/ is taken by .*/s, ' is taken.') : conflict;
  if (!/^The (tool|prompt) name/.test(conflict)) throw new NameTakenError(told);
  const prefix = `${
    upload.name
      .replace(/[^a-z\d]+/gi, '_')
      .replace(/^_|_$/g, '')
      .slice(0, 24) || 'my'
  }_`;
  throw new NameTakenError(told, `A prefix keeps the names apart, such as "${prefix}".`);
}
