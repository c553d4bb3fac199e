import { isUtf8 } from 'node:buffer';
import { z } from 'zod';

/** A full backup is a .tar.gz of these entries. `MANIFEST` comes first, and `END` last. */
export const MANIFEST = 'mcp-box-backup.json';
/** A plain backup, without the projects. */
export const STORE = 'store.jsonl';
export const SETTINGS = 'settings.json';
export const ADMIN_KEY = 'keys/admin.key';
export const ENCRYPTION_KEY = 'keys/encryption.key';
export const END = 'end.json';
export const PROJECT = /^projects\/([\da-f]{64})\.tar\.gz$/;
export const JOB = /^jobs\/d-[\da-f]{16}\.json$/;
export const SSH_FILE =
  /^ssh\/(config|managed|known_hosts|secrets\/[^/]+\.secret|(includes|files)\/.+)$/;
/** The name of an upload's `/data` under `disks/`. */
export const DISK = /^[\da-f]+$/;

export const FULL_FORMAT = 1;

export const sshLayout = z.object({
  home: z.string(),
  config: z.string(),
  managed: z.string(),
  known_hosts: z.string(),
});
export type SshLayout = z.output<typeof sshLayout>;

export const manifestSchema = z.object({
  mcp_box_full_backup: z.number(),
  /** Where the SSH files were, so that an import can correct the paths in them. */
  ssh: sshLayout.optional(),
});
export type Manifest = z.output<typeof manifestSchema>;

export const endSchema = z.object({ entries: z.number(), left_out: z.array(z.string()) });

/** Takes note of something that is not in the backup, in words for the operator. */
export type LeaveOut = (what: string) => void;

const ESCAPE = '%%';

/** A tool may name a file with any bytes. A name that is not plain text is stored as `%%` and hex. */
export function encodeName(bytes: Buffer): string {
  const text = bytes.toString();
  const isPlain = isUtf8(bytes) && !/[\p{Cc}\u2028\u2029]/u.test(text) && !text.startsWith(ESCAPE);
  return isPlain ? text : ESCAPE + bytes.toString('hex');
}

export function decodeName(name: string): Buffer {
  return name.startsWith(ESCAPE)
    ? Buffer.from(name.slice(ESCAPE.length), 'hex')
    : Buffer.from(name);
}
