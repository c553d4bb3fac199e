import { InvalidError } from '../../../../common/refusals';
import { limits as settings } from '../../../../config/limits.definitions';
import { formatBytes } from '../../../../config/parsers';

/** The files cannot be taken as a project. The message is written for whoever sent them. */
export class ArchiveError extends InvalidError {}

/** What is known of a file before it is read. */
export interface ListedFile {
  /** Relative, with `/` between its parts. */
  readonly path: string;
  readonly type: 'file' | 'executable' | 'link';
  readonly size: number;
}

export interface ProjectFile extends Omit<ListedFile, 'size'> {
  /** For a link, its target. */
  readonly content: Buffer;
}

/** These apply to the files that are kept. */
export interface ProjectLimits {
  readonly bytes: number;
  readonly files: number;
}

const ADVICE = 'List what it does not need in .gitignore, or raise the limit on the server.';

export function tooLarge({ bytes }: ProjectLimits, largest?: ListedFile): ArchiveError {
  const limit = `${settings.projectBytes.name}=${formatBytes(bytes)}`;
  const hint = largest ? ` Its largest file is ${quote(largest.path)}.` : '';
  return new ArchiveError(`The project is too large (${limit}).${hint} ${ADVICE}`);
}

export function tooMany({ files }: ProjectLimits): ArchiveError {
  const limit = `${settings.projectFiles.name}=${files}`;
  return new ArchiveError(`The project has too many files (${limit}). ${ADVICE}`);
}

export function assertWithinLimits(files: readonly ListedFile[], limits: ProjectLimits): void {
  if (files.length > limits.files) throw tooMany(limits);
  if (files.reduce((sum, { size }) => sum + size, 0) <= limits.bytes) return;
  const largest = files.reduce((one, other) => (other.size > one.size ? other : one));
  throw tooLarge(limits, largest);
}

const MAX_PATH_BYTES = 768;
const MAX_NAME_BYTES = 255;

/** Converts an archive entry's name to a project path. Uses NFC, since macOS stores `é` as two characters. */
export function cleanPath(name: string): string {
  const parts = name.normalize('NFC').split(/[/\\]/);
  if (/^([/\\]|[a-z]:[/\\])/i.test(name) || parts.includes('..'))
    throw new ArchiveError(`The path ${quote(name)} leads outside the project.`);
  const path = parts.filter((part) => part !== '' && part !== '.').join('/');
  const isTooLong =
    Buffer.byteLength(path) > MAX_PATH_BYTES ||
    parts.some((part) => Buffer.byteLength(part) > MAX_NAME_BYTES);
  if (isTooLong) throw new ArchiveError(`The path ${quote(name)} is too long.`);
  return path;
}

/** `a` and `a/b`, for `a/b/c`. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export function quote(path: string): string {
  return JSON.stringify(path.length > 200 ? `${path.slice(0, 200)}…` : path);
}
