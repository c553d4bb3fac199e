import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { createKeyFile, readKeyFile } from '../common/key-file';
import type { Settings } from '../config/settings';

export abstract class AdminKey {
  abstract readonly value: string;
  /** Absent where MCP_BOX_ADMIN_KEY gives the key. */
  abstract readonly file?: string;
}

export function newKey(): string {
  return `box_${randomBytes(32).toString('base64url')}`;
}

export async function loadAdminKey({ access, paths, listen }: Settings): Promise<AdminKey> {
  if (access.adminKey) return { value: access.adminKey };
  // stdio needs no key, and saving one that was never shown would confuse the user.
  if (!listen) return { value: newKey() };

  const file = join(paths.config, 'admin.key');
  try {
    const isNew = (await readKeyFile(file)) === undefined && (await createKeyFile(file, newKey()));
    const value = await readKeyFile(file);
    if (!value) throw new Error('the file is empty; delete it to get a new key');
    // Print it now, as this start may still fail, and not through the logger, which writes to a
    // file.
    if (isNew) process.stdout.write(`\nYour new admin key, shown this once: ${value}\n`);
    return { value, file };
  } catch (cause) {
    const reason = (cause as Error).message;
    const remedy = 'Or set MCP_BOX_ADMIN_KEY.';
    throw new Error(`Cannot keep the admin key in ${file}: ${reason}. ${remedy}`, { cause });
  }
}
