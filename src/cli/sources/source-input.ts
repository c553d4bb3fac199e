import { existsSync, statSync } from 'node:fs';
import { basename, dirname, parse } from 'node:path';
import { ARCHIVE_NAME, isGitUrl, kindOfAddress, nameOfAddress } from '../../common/source-address';
import type { ProjectLimits } from '../../tools/sources/project/archive/project-files';
import type { SourceRequest } from '../../tools/sources/source-request.dto';
import type { Api } from '../client/api';
import { SELF, userPath } from '../invocation';

/**
 * What the user named. The server fetches an `address` itself; a `project` is packed here first.
 * `settings` are an MCP client's.
 */
export interface SourceInput {
  readonly type: 'file' | 'project' | 'address' | 'settings';
  /** An address, or an absolute path. */
  readonly location: string;
}

export function sourceInput(given: string, toPath = userPath): SourceInput {
  if (isGitUrl(given)) return { type: 'project', location: given };
  if (kindOfAddress(given)) return { type: 'address', location: given };
  const path = toPath(given);
  if (isDirectory(path) || ARCHIVE_NAME.test(path)) return { type: 'project', location: path };
  if (/^(fastmcp\.json|package\.json|pyproject\.toml)$/.test(basename(path)))
    return { type: 'project', location: dirname(path) };
  return { type: /\.jsonc?$/i.test(path) ? 'settings' : 'file', location: path };
}

/** A hint for an input that would be read as a Python file but is clearly something else. */
export function adviceFor(given: string, { location }: SourceInput): string | undefined {
  if (/\.ya?ml$/i.test(given)) return `${given} is not a Python file. Run: ${SELF} apply ${given}`;
  if (existsSync(location)) {
    return /\.[cm]?[jt]s$/.test(given)
      ? `Add the directory that has the package.json of ${given}, and name the file with --entry.`
      : undefined;
  }
  const [, name] =
    /^(?:(?:uvx|npx|pip):(?:\/\/)?)?((?:@[\w.-]+\/)?\w[\w-]*(?:(?:@|==)[\w.]+)?)$/.exec(given) ??
    [];
  if (!name) return undefined;
  const choices = name.startsWith('@') ? `npm:${name}` : `pypi:${name} or npm:${name}`;
  return `Cannot read ${location}: there is no such file. For a published server, write ${choices}.`;
}

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** After its file, directory, repository, package or host. Empty where the input has no name. */
export function defaultName({ type, location }: SourceInput): string {
  if (type === 'file') return parse(location).name;
  return kindOfAddress(location)
    ? nameOfAddress(location)
    : basename(location).replace(ARCHIVE_NAME, '');
}

/** Uploads a project's files first, and returns the source as the server expects it. */
export async function sendSource(
  api: Api,
  { type, location }: SourceInput,
): Promise<Pick<SourceRequest, 'source' | 'origin'>> {
  if (type !== 'project') return { source: location };
  const { packProject } = await import('./project-archive.js');
  const limits = await api.get<ProjectLimits>('/archives/limits');
  const { archive, origin } = await packProject(location, limits);
  const { source } = await api.send<{ source: string }>('POST', '/archives', {
    body: archive,
    noTimeout: true,
  });
  return { source, origin };
}
