import { parse } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, path } from '../../common/rest-client';
import { quote } from '../../hostops/shell/quote';
import type { SavedUploadResponse } from '../../tools/api/uploads.dto';
import type { BoxCommand, Context } from '../box-command';
import { ignoreStatus, UnreachableError, UsageError } from '../errors';
import { readInput, SELF, STANDARD_STREAM } from '../invocation';
import { collect, parseName } from '../option-parsers';
import { note, withProgress } from '../terminal/output';
import { oneLine } from '../terminal/plain-text';
import { editPolicy, type PolicyFields } from './policy.command';
import type { Tool } from './tool-arguments';

const WATCH_INTERVAL_MS = 150;

interface AddOptions {
  readonly name?: string;
  readonly replace?: boolean;
  readonly watch?: boolean;
  readonly dryRun?: boolean;
  readonly policy?: string[];
}

interface Submission {
  readonly file: string;
  readonly name: string;
  readonly replace?: boolean;
  readonly dryRun?: boolean;
  readonly policy?: PolicyFields;
}

export function registerAdd(program: BoxCommand): void {
  program
    .command('add')
    .description('upload a Python file, and serve its tools')
    .argument('<file>', 'the file; "-" is the standard input')
    .option(
      '--name <name>',
      "the upload's name; by default the file's, without its extension",
      parseName,
    )
    .option('--replace', 'make it the next version of an upload of that name')
    .option('--watch', 'keep running, and replace the upload at each save')
    .option('--dry-run', 'check that it loads, and change nothing')
    .option('--policy <field=value>', 'its whole policy: a field each time, or JSON', collect)
    .examples(
      'mcp-box add weather.py',
      'mcp-box add weather.py --watch',
      'mcp-box add report.py --replace --policy network=none --policy timeout=300',
    )
    .clientAction(add);
}

async function add(context: Context, file: string, options: AddOptions): Promise<void> {
  if (file === STANDARD_STREAM && options.watch)
    throw new UsageError('--watch needs a file, not "-".');
  if (file === STANDARD_STREAM && !options.name)
    throw new UsageError('Name the upload with --name.');
  const submission = {
    ...options,
    file,
    name: options.name ?? parse(file).name,
    policy: options.policy && editPolicy({}, options.policy),
  };
  const code = await readInput(file);
  if (options.watch) return watch(context, { ...submission, replace: true });
  const saved = await upload(context, submission, code);
  context.output.show(saved, () => describe(saved));
  const tool = saved.status === 'served' && saved.tools[0]?.name;
  if (tool && !context.output.json) await suggestCall(context, tool);
}

async function suggestCall({ api }: Context, name: string): Promise<void> {
  // The upload has succeeded, even if this key may not call it.
  const tool = await api.get<Tool>(path`/catalogue/${name}`).catch(() => undefined);
  if (!tool) return;
  const required = [tool.inputSchema?.required ?? []].flat() as string[];
  const words = [quote(name), ...required.map((parameter) => `${quote(parameter)}=…`)];
  note(`Try it: ${SELF} call ${words.join(' ')}`, 'dim');
}

/**
 * A file's content, again and again, whenever two reads agree: a file that is missing or still
 * growing is in the middle of a save. It polls, since change events get lost when an editor saves
 * by renaming, and on the mounts of containers and virtual machines.
 */
async function* poll(file: string): AsyncGenerator<Buffer> {
  for (let before: Buffer | undefined; ; await sleep(WATCH_INTERVAL_MS)) {
    const now = await readInput(file).catch(() => undefined);
    if (now && before?.equals(now)) yield now;
    before = now;
  }
}

async function watch(context: Context, first: Submission): Promise<void> {
  let submission = first;
  let sent: Buffer | undefined;
  let wasReached = false;
  let isWaiting = false;
  for await (const code of poll(first.file)) {
    if (sent?.equals(code)) continue;
    sent = code;
    try {
      const saved = await upload(context, submission, code);
      context.output.event(saved, () => describe(saved));
      // The upload keeps its policy, and also any change that is made to it meanwhile.
      if (!submission.dryRun) submission = { ...submission, policy: undefined };
    } catch (error) {
      if (error instanceof UnreachableError && wasReached) {
        if (!isWaiting)
          note(`${error.message}\nThis save is sent when the server is back.`, 'yellow');
        isWaiting = true;
        sent = undefined;
        continue;
      }
      if (!(error instanceof ApiError) || error.status === 401 || error.status === 403) throw error;
      note(`${error.message}\nNothing was changed.`, 'red');
    }
    if (!wasReached) note(`Watching ${first.file}. Ctrl-C stops.`, 'dim');
    wasReached = true;
    isWaiting = false;
  }
}

async function upload(
  { api }: Context,
  submission: Submission,
  code: Buffer,
): Promise<SavedUploadResponse> {
  const { file, name, replace, dryRun, policy } = submission;
  const request = api.send<SavedUploadResponse>('PUT', path`/tools/${name}`, {
    query: { dry_run: dryRun, policy: policy && JSON.stringify(policy) },
    headers: replace ? {} : { 'If-None-Match': '*' },
    body: code,
    noTimeout: true,
  });
  try {
    const saved = await withProgress(
      `Installing any new requirements, and loading ${file}`,
      request,
    );
    for (const warning of saved.warnings) note(`Warning: ${warning}`, 'yellow');
    return saved;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.line) throw new ApiError(error.status, `${file}:${error.line}: ${error.message}`);
    const isConflict = !replace && (error.status === 409 || error.status === 412);
    if (isConflict && (await api.get(path`/tools/${name}`).catch(ignoreStatus(403, 404)))) {
      throw new Error(
        `An upload named "${name}" already exists. Add --replace, or choose another --name.`,
        { cause: error },
      );
    }
    throw error;
  }
}

function describe({ name, version, status, tools }: SavedUploadResponse): string {
  const offers = `Tools: ${tools.map((tool) => tool.name).join(', ') || 'none'}`;
  if (status === 'checked') return oneLine(`${name} loads; nothing was changed. ${offers}`);
  return oneLine(
    `Saved ${name}, version ${version}${status === 'served' ? '' : ` (${status})`}. ${offers}`,
  );
}
