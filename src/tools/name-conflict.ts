import type { StoredUpload } from '../storage/store';

/** The upload's name, or the name of a tool that it declares, belongs to another upload. */
export class NameTakenError extends Error {}

/** Why the upload cannot join the others, or undefined where it can. */
export function nameConflict(
  upload: Pick<StoredUpload, 'name' | 'declaration'>,
  others: readonly StoredUpload[],
): string | undefined {
  if (others.some(({ name }) => name === upload.name)) {
    return `An upload named "${upload.name}" already exists. Remove it first, or choose another name.`;
  }
  const declared = new Set(upload.declaration?.tools.map(({ name }) => name));
  for (const other of others) {
    const tool = other.declaration?.tools.find(({ name }) => declared.has(name));
    if (tool) {
      return `The tool name "${tool.name}" is taken by the upload "${other.name}". Rename the tool, or remove that upload first.`;
    }
  }
  return undefined;
}
