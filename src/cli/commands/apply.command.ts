import { dirname, resolve } from 'node:path';
import { ApiError } from '../../common/rest-client';
import type {
  ApplyProblem,
  ApplyResult,
  EntryChange,
  UploadChange,
} from '../../tools/apply/apply.dto';
import { SECTION_NAMES, SECTION_NOUNS } from '../../tools/apply/section-names';
import { decodeSource } from '../../tools/sources/file/decode-source';
import type { BoxCommand, Context } from '../box-command';
import type { Api } from '../client/api';
import { UnreachableError } from '../errors';
import { readInput, userPath } from '../invocation';
import type { BoxFile, UploadEntry } from '../sources/box-file';
import { sendSource, sourceInput } from '../sources/source-input';
import { note, withProgress } from '../terminal/output';
import { type Cell, table } from '../terminal/table';

interface ApplyOptions {
  readonly dryRun?: boolean;
  readonly prune?: boolean;
  readonly upgrade?: boolean;
}

export function registerApply(program: BoxCommand): void {
  program
    .command('apply')
    .description('make the uploads and roles match a file, all at once or not at all')
    .argument('[file]', 'the file; "-" is the standard input', 'box.yaml')
    .option('--dry-run', 'load everything and print the plan, but change nothing')
    .option('--prune', 'also remove what an earlier apply added, if the file no longer lists it')
    .option('--upgrade', "take the newest packages, and remote servers' current tools")
    .examples('mcp-box apply box.yaml --dry-run', 'mcp-box apply box.yaml --prune')
    .clientAction(apply);
}

async function apply({ api, output }: Context, file: string, options: ApplyOptions): Promise<void> {
  // Other commands start without the YAML parser.
  const { BoxFile } = await import('../sources/box-file.js');
  const box = new BoxFile(file, await readInput(file));
  const result = await withProgress(
    `Loading the uploads of ${file}`,
    send(api, box, dirname(userPath(file)), options),
  );
  for (const { name, warnings } of result.uploads) {
    for (const warning of warnings) note(`Warning: ${name}: ${warning}`, 'yellow');
  }
  output.show(result, () => [table(rowsOf(result)), summaryOf(result)].join('\n').trimStart());
}

async function send(
  api: Api,
  box: BoxFile,
  directory: string,
  options: ApplyOptions,
): Promise<ApplyResult> {
  const refuse = (problems: readonly ApplyProblem[]): never => {
    const lines = problems.map((each) =>
      'upload' in each
        ? box.problem(each.upload, each.error)
        : box.problem(each.name, each.error, each.section),
    );
    throw new Error([...lines, 'Nothing was changed.'].join('\n'));
  };
  const uploads: [string, object][] = [];
  const problems: ApplyProblem[] = [];
  for (const [upload, entry] of box.uploads) {
    try {
      uploads.push([upload, await requestFor(api, entry, directory)]);
    } catch (error) {
      if (error instanceof UnreachableError || (error instanceof ApiError && error.status === 401))
        throw error;
      problems.push({ upload, error: (error as Error).message });
    }
  }
  if (problems.length > 0) refuse(problems);
  const query = { dry_run: options.dryRun, upgrade: options.upgrade };
  const body = {
    ...box.sections,
    uploads: box.sections.uploads && Object.fromEntries(uploads),
    prune: options.prune,
  };
  return api
    .send<ApplyResult>('POST', '/apply', { query, body, noTimeout: true })
    .catch((error: unknown) => {
      if (error instanceof ApiError && error.body?.problems)
        refuse(error.body.problems as ApplyProblem[]);
      throw error;
    });
}

async function requestFor(
  api: Api,
  { source, ...fields }: UploadEntry,
  directory: string,
): Promise<object> {
  const input = sourceInput(source, (path) => resolve(directory, path));
  if (input.type === 'settings')
    throw new Error("source names a client's settings. Give each of its servers an entry here.");
  if (input.type === 'file')
    return { ...fields, code: decodeSource(await readInput(input.location)) };
  return { ...fields, ...(await sendSource(api, input)) };
}

const ACTIONS = {
  add: { text: 'add', style: 'green' },
  update: { text: 'update', style: 'yellow' },
  remove: { text: 'remove', style: 'red' },
  none: { text: 'unchanged', style: 'dim' },
} as const;

function rowsOf(result: ApplyResult): Cell[][] {
  const others = SECTION_NAMES.flatMap((section) =>
    (result[section] ?? []).map(({ name, action, changed }) => [
      ACTIONS[action],
      `${SECTION_NOUNS[section]} ${name}`,
      changed.join(', '),
    ]),
  );
  return [...result.uploads.map(rowOf), ...others];
}

function rowOf({ name, action, changed, tools }: UploadChange): Cell[] {
  const details = {
    add: `tools: ${tools.join(', ') || 'none'}`,
    update: changed.join(', '),
    remove: '',
    none: '',
  };
  return [ACTIONS[action], name, details[action]];
}

function summaryOf(result: ApplyResult): string {
  const changes: EntryChange[] = [
    ...result.uploads,
    ...SECTION_NAMES.flatMap((section) => result[section] ?? []),
  ];
  const [added, updated, removed] = (['add', 'update', 'remove'] as const).map(
    (wanted) => changes.filter(({ action }) => action === wanted).length,
  );
  if (changes.every(({ action }) => action === 'none'))
    return 'No changes: the server matches the file.';
  return result.dry_run
    ? `Plan: ${added} to add, ${updated} to update, ${removed} to remove. Nothing was changed.`
    : `Applied: ${added} added, ${updated} updated, ${removed} removed.`;
}
