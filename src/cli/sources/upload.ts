import { ApiError, path } from '../../common/rest-client';
import type { SavedUploadResponse } from '../../tools/api/uploads.dto';
import type { SourceRequest } from '../../tools/sources/source-request.dto';
import type { Api, RequestOptions } from '../client/api';
import { ignoreStatus } from '../errors';
import { readInput } from '../invocation';
import { note, withProgress } from '../terminal/output';
import { oneLine } from '../terminal/plain-text';
import { sendSource, type SourceInput } from './source-input';

export interface Submission extends Pick<SourceRequest, 'args' | 'entry' | 'headers' | 'oauth'> {
  readonly input: SourceInput;
  /** The source as the user would name it, for messages. */
  readonly label: string;
  readonly name: string;
  readonly prefix?: string;
  readonly policy?: Record<string, unknown>;
  readonly replace?: boolean;
  readonly upgrade?: boolean;
  readonly dryRun?: boolean;
}

/** The server's messages are for every client, so the CLI adds the matching option. */
const OPTION_HINTS = [
  ['as the entry', '--entry'],
  ['A prefix keeps the names apart', '--prefix'],
  ["set its policy's network", '--policy network=HOSTS'],
] as const;

/** Sends one upload, and prints its warnings. */
export async function upload(api: Api, submission: Submission): Promise<SavedUploadResponse> {
  const { input, label, name, replace } = submission;
  // Fetching, packing and sending a project can take a while.
  if (input.type === 'project' && !replace && (await exists(api, name))) throw nameTaken(name);
  try {
    const saved = await withProgress(
      `Installing any new requirements, and loading ${label}`,
      send(api, submission),
    );
    for (const warning of saved.warnings) note(`Warning: ${warning}`, 'yellow');
    return saved;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.line && input.type === 'file')
      throw new ApiError(error.status, `${label}:${error.line}: ${error.message}`);
    const isConflict = !replace && (error.status === 409 || error.status === 412);
    if (isConflict && (await exists(api, name))) throw nameTaken(name);
    const option = OPTION_HINTS.find(([advice]) => error.message.includes(advice))?.[1];
    throw option ? new ApiError(error.status, `${error.message} Give it with ${option}.`) : error;
  }
}

export async function exists(api: Api, name: string): Promise<boolean> {
  return (await api.get(path`/tools/${name}`).catch(ignoreStatus(403, 404))) !== undefined;
}

export function nameTaken(name: string): Error {
  return new Error(
    `An upload named "${name}" already exists. Add --replace, or choose another --name.`,
  );
}

/** As `upload`, but it prints nothing. */
export async function send(api: Api, submission: Submission): Promise<SavedUploadResponse> {
  const { input, name, prefix, policy, replace, upgrade, dryRun, args, entry, headers, oauth } =
    submission;
  const put = (route: string, { query, body }: RequestOptions): Promise<SavedUploadResponse> =>
    api.send('PUT', route, {
      query: { dry_run: dryRun, upgrade, ...query },
      headers: replace ? {} : { 'If-None-Match': '*' },
      body,
      noTimeout: true,
    });
  if (input.type === 'file') {
    const query = { prefix, policy: policy && JSON.stringify(policy) };
    return put(path`/tools/${name}`, { query, body: await readInput(input.location) });
  }
  const body = { ...(await sendSource(api, input)), args, entry, headers, oauth, prefix, policy };
  return put(path`/tools/${name}/source`, { body });
}

export function describeSaved({ name, version, status, tools }: SavedUploadResponse): string {
  const offers = `Tools: ${tools.map((tool) => tool.name).join(', ') || 'none'}`;
  if (status === 'checked') return oneLine(`${name} loads; nothing was changed. ${offers}`);
  return oneLine(
    `Saved ${name}, version ${version}${status === 'served' ? '' : ` (${status})`}. ${offers}`,
  );
}
