import { keysOf } from '../../catalogue/catalogue-key';
import { ConflictError } from '../../common/refusals';
import type { StoredUpload } from '../../storage/uploads/stored-upload';

/** The upload's name, or a name or URI that it declares, belongs to another upload. */
export class NameTakenError extends ConflictError {}

/** Why the upload cannot join the others, or undefined where it can. */
export function nameConflict(
  upload: Pick<StoredUpload, 'name' | 'declaration'>,
  others: readonly StoredUpload[],
): string | undefined {
  if (others.some(({ name }) => name === upload.name)) {
    return `An upload named "${upload.name}" already exists. Remove it first, or choose another name.`;
  }
  const declared = new Map(
    keysOf(upload.declaration ?? {}).map(({ kind, key, label }) => [`${kind} ${key}`, label]),
  );
  if (declared.size === 0) return undefined;
  for (const other of others) {
    for (const { kind, key } of keysOf(other.declaration ?? {})) {
      const label = declared.get(`${kind} ${key}`);
      if (label) {
        return `${label} is taken by the upload "${other.name}". Rename it, or remove that upload first.`;
      }
    }
  }
  return undefined;
}
