import type { About } from '../../about/about.dto';
import { path } from '../../common/rest-client';
import { sha256 } from '../../common/sha256';
import { quote } from '../../hostops/shell/quote';
import type { SavedUploadResponse } from '../../tools/api/uploads.dto';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { readInput, SELF, STANDARD_STREAM } from '../invocation';
import { collect, parseName } from '../option-parsers';
import {
  adviceFor,
  defaultName,
  isDirectory,
  type SourceInput,
  sourceInput,
} from '../sources/source-input';
import { describeSaved, type Submission, upload } from '../sources/upload';
import { watch } from '../sources/watch';
import { note } from '../terminal/output';
import { editPolicy } from './policy.command';
import type { Tool } from './tool-arguments';

interface AddOptions {
  readonly name?: string;
  readonly prefix?: string;
  readonly entry?: string;
  readonly replace?: boolean;
  readonly upgrade?: boolean;
  readonly watch?: boolean;
  readonly dryRun?: boolean;
  readonly policy?: string[];
  readonly header?: string[];
  readonly oauthClient?: string;
  readonly oauthSecret?: string;
  readonly oauthScope?: string;
}

export function registerAdd(program: BoxCommand): void {
  program
    .command('add')
    .description(
      'add a Python file, a project, a published or a remote server, and serve its tools',
    )
    .argument(
      '<file>',
      'a Python file ("-" is the standard input), a directory, an archive, a git URL, pypi:NAME, npm:NAME, the URL of an MCP server, or the mcp.json of a client',
    )
    .argument('[args...]', 'after "--": the arguments of a project or a published server')
    .option(
      '--name <name>',
      "the upload's name; by default that of the file, directory, package or host. With mcp.json, the one server to add",
      parseName,
    )
    .option('--prefix <text>', 'a prefix for the names of its tools and prompts')
    .option('--entry <name>', 'the file, module or command to start, where there are several')
    .option('--replace', 'replace an existing upload of that name, as its next version')
    .option(
      '--upgrade',
      "like --replace, but also take the newest packages or a remote server's current tools",
    )
    .option('--watch', 'keep running, and replace the upload at each save')
    .option('--dry-run', 'check that it loads, and change nothing')
    .option(
      '--policy <field=value>',
      'set its whole policy; repeat for each field, or give JSON',
      collect,
    )
    .option(
      '--header <header>',
      'for a remote server: "Name: value", where ${NAME} is a stored secret',
      collect,
    )
    .option('--oauth-client <id>', 'for a remote server: the id of an OAuth client')
    .option('--oauth-secret <name>', "the stored secret that holds that client's secret")
    .option('--oauth-scope <scopes>', 'the OAuth scopes to request')
    .showHelpAfterError(
      'Put a server\'s own arguments after "--". Add --help for the usage, with examples.',
    )
    .examples(
      'mcp-box add weather.py',
      'mcp-box add ./billing --watch',
      'mcp-box add report.py --replace --policy network=none --policy timeout=300',
      'mcp-box add pypi:mcp-server-time -- --local-timezone UTC',
      'mcp-box add npm:@modelcontextprotocol/server-memory --prefix memory_',
      "mcp-box add https://tools.example.com/mcp --name vendor --header 'Authorization: Bearer ${VENDOR_TOKEN}'",
      'mcp-box add .cursor/mcp.json',
    )
    .clientAction(add);
}

async function add(
  context: Context,
  label: string,
  args: string[],
  options: AddOptions,
): Promise<void> {
  const input =
    label === STANDARD_STREAM ? ({ type: 'file', location: label } as const) : sourceInput(label);
  const advice = input.type === 'file' && adviceFor(label, input);
  if (advice) throw new Error(advice);
  const { prefix, entry, upgrade, dryRun } = options;
  const common = {
    prefix,
    upgrade,
    dryRun,
    replace: options.replace ?? upgrade ?? options.watch,
    policy: options.policy && editPolicy({}, options.policy),
  };
  const ofSource = {
    args: args.length > 0 ? args : undefined,
    entry,
    headers: headersOf(options),
    oauth: oauthOf(options),
  };
  const isPlain = input.type === 'file' || input.type === 'settings';
  if (isPlain && Object.values(ofSource).some(Boolean)) {
    throw new UsageError(
      `${label} is a single file, so it takes no arguments, --entry, --header or --oauth options. Add one source at a time.`,
    );
  }
  if (
    options.watch &&
    (label === STANDARD_STREAM || !(input.type === 'file' || isDirectory(input.location)))
  )
    throw new UsageError(`--watch needs a file or a directory, not ${JSON.stringify(label)}.`);
  if (input.type === 'settings') {
    const { addServers } = await import('../sources/add-servers.js');
    return addServers(context, label, { ...common, only: options.name });
  }

  const name = options.name ?? (label === STANDARD_STREAM ? '' : defaultName(input));
  if (!name) throw new UsageError('Name the upload with --name.');
  const submission = { ...common, ...ofSource, input, label, name };
  if (options.watch) return keepAdding(context, submission);
  const saved = await upload(context.api, submission);
  context.output.show(saved, () => describeSaved(saved));
  if (saved.status === 'served' && !context.output.json) await suggestCall(context, saved);
}

function headersOf({ header }: AddOptions): Submission['headers'] {
  const pairs = header?.map((line) => {
    const [, name, value] = /^\s*([^\s:=]+)\s*[:=]\s*(.*)$/s.exec(line) ?? [];
    if (name === undefined || value === undefined)
      throw new UsageError("Write a header as 'Authorization: Bearer ${NAME}', in single quotes.");
    return [name, value.trim()] as const;
  });
  return pairs && Object.fromEntries(pairs);
}

function oauthOf({ oauthClient, oauthSecret, oauthScope }: AddOptions): Submission['oauth'] {
  if (!(oauthClient ?? oauthSecret ?? oauthScope)) return undefined;
  if (!oauthClient || !oauthSecret)
    throw new UsageError(
      'OAuth needs both --oauth-client and --oauth-secret, the name of a stored secret.',
    );
  return { client_id: oauthClient, client_secret: `\${${oauthSecret}}`, scope: oauthScope };
}

async function suggestCall(
  { api }: Context,
  { tools, source }: SavedUploadResponse,
): Promise<void> {
  // The upload has succeeded, even if this key may not call it.
  const tool =
    tools[0] && (await api.get<Tool>(path`/catalogue/${tools[0].name}`).catch(() => undefined));
  if (!tool) return;
  const required = [tool.inputSchema?.required ?? []].flat() as string[];
  const words = [quote(tool.name), ...required.map((parameter) => `${quote(parameter)}=…`)];
  note(`Try it: ${SELF} call ${words.join(' ')}`, 'dim');
  if (source && (await api.get<About>('/about').catch(() => undefined))?.needs_key === false)
    note(`Only clients with a key see it. Make one: ${SELF} keys create NAME --tools '*'`, 'dim');
}

async function keepAdding({ api, output }: Context, first: Submission): Promise<void> {
  const stamp = await stampOf(first.input);
  // At the start, an unreadable source is the user's mistake and not a save in progress.
  await stamp();
  let submission = first;
  return watch(first.label, stamp, async () => {
    const saved = await upload(api, submission);
    output.event(saved, () => describeSaved(saved));
    // The upload keeps its policy, and also any change that is made to it meanwhile.
    if (!submission.dryRun) submission = { ...submission, policy: undefined, upgrade: undefined };
  });
}

async function stampOf({ type, location }: SourceInput): Promise<() => Promise<string>> {
  if (type === 'file') return async () => sha256(await readInput(location));
  const { projectStamp } = await import('../sources/project-archive.js');
  return () => projectStamp(location);
}
