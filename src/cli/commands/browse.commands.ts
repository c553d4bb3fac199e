import { filesTakenBy } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { localTime } from '../../common/local-time';
import { ApiError, path } from '../../common/rest-client';
import { quote } from '../../hostops/shell/quote';
import type { UploadDetail, UploadSummary } from '../../tools/api/uploads.dto';
import type { BoxCommand, Context } from '../box-command';
import { ignoreStatus } from '../errors';
import { SELF } from '../invocation';
import { parseName } from '../option-parsers';
import { note } from '../terminal/output';
import { indented, oneLine } from '../terminal/plain-text';
import { paint } from '../terminal/style';
import { type Cell, table } from '../terminal/table';
import { parametersOf, type Schema, type Tool, typesOf } from './tool-arguments';

/** For a parameter that takes one file or a list of them, the word for its JSON type. */
const FILE_TYPES: Record<string, string> = { 'one object': '@file', 'list array': '@file...' };

export function registerBrowsing(program: BoxCommand): void {
  program
    .command('ls')
    .description('list the uploads')
    .argument('[words...]', 'only those whose names or descriptions have these words')
    .option('--tools', 'list every tool that you may call instead, built-in ones too')
    .examples('mcp-box ls', 'mcp-box ls --tools weather', "mcp-box ls --json | jq -r '.[].name'")
    .clientAction(list);
  program
    .command('show')
    .description('describe an upload or a tool, with its parameters')
    .argument('<name>', 'an upload or a tool', parseName)
    .option('--code', "print only the upload's code")
    .examples('mcp-box show weather', 'mcp-box show weather --code > weather.py')
    .clientAction(show);
}

async function list(
  { api, output }: Context,
  words: string[],
  options: { tools?: boolean },
): Promise<void> {
  const q = words.join(' ') || undefined;
  const whenEmpty = q
    ? `Nothing matches "${q}".`
    : `Nothing here yet. Add a Python file, a project or a server: ${SELF} add --help`;
  if (options.tools) {
    return output.list(
      await api.list<Tool>('/catalogue', { q }),
      {
        TOOL: ({ name }) => name,
        DESCRIPTION: ({ description = '' }) => description.split('\n\n')[0] ?? '',
      },
      whenEmpty,
    );
  }
  const uploads = await api.list<UploadSummary>('/tools', { q });
  output.list(
    uploads,
    {
      NAME: ({ name }) => name,
      VERSION: ({ version }) => version,
      STATUS: statusCell,
      UPDATED: ({ updated_at }) => localTime(updated_at),
      TOOLS: ({ tools, error }) => error ?? tools.map(({ name }) => name).join(', '),
    },
    whenEmpty,
  );
  for (const { name, warnings = [] } of uploads) {
    for (const warning of warnings) note(`Warning: ${name}: ${warning}`, 'yellow');
  }
}

async function show(
  { api, output }: Context,
  name: string,
  options: { code?: boolean },
): Promise<void> {
  const asked = api.get<UploadDetail>(path`/tools/${name}`);
  if (options.code) return output.code(await asked);
  const definitionOf = (tool: string): Promise<Tool | undefined> =>
    api.get<Tool>(path`/catalogue/${tool}`).catch(ignoreStatus(404));

  // A key that may only call sees tools, but no uploads.
  const upload = await asked.catch(ignoreStatus(403, 404));
  if (!upload) {
    const tool = await definitionOf(name);
    if (!tool)
      throw new ApiError(404, `There is no upload or tool named "${name}". See: ${SELF} ls`);
    return output.show(tool, () => describeTool(tool));
  }
  const tools: Tool[] = [];
  for (const tool of upload.tools) tools.push((await definitionOf(tool.name)) ?? tool);
  output.show({ ...upload, tools }, () =>
    [describeUpload(upload), ...tools.map(describeTool)].join('\n\n'),
  );
}

const STATUS_STYLES = {
  served: 'green',
  disabled: 'dim',
  importing: 'yellow',
  failed: 'red',
} as const;

function statusCell({ status }: UploadSummary): Cell {
  return { text: status, style: STATUS_STYLES[status] };
}

function describeUpload(upload: UploadDetail): string {
  const each = (items: Record<string, unknown>[], key: string): string =>
    items.map((item) => String(item[key])).join(', ');
  const facts: [string, Cell][] = [
    ['Upload', upload.name],
    ['Source', upload.source ?? ''],
    ['Entry', upload.entry ?? ''],
    ['Arguments', upload.args?.map(quote).join(' ') ?? ''],
    ['Prefix', upload.prefix ?? ''],
    ['Version', upload.version],
    ['Status', statusCell(upload)],
    ['Error', upload.error ?? ''],
    ...(upload.warnings ?? []).map((text): [string, Cell] => [
      'Warning',
      { text, style: 'yellow' },
    ]),
    ['Updated', localTime(upload.updated_at)],
    ['Owner', upload.owner ?? ''],
    ['Policy', upload.default_policy ? 'default' : 'its own'],
    ['Packages', upload.requirements.join(', ')],
    ['Resources', each(upload.resources, 'uri')],
    ['Templates', each(upload.resource_templates, 'uriTemplate')],
    ['Prompts', each(upload.prompts, 'name')],
  ];
  return table(facts.filter(([, value]) => value !== ''));
}

function describeTool({ name, description, inputSchema = {} }: Tool): string {
  const required = [inputSchema.required].flat();
  const rows = Object.entries(parametersOf(inputSchema)).map(([parameter, schema]) => {
    const {
      enum: choices,
      default: fallback,
      description: about,
    } = isObject(schema) ? schema : ({} as Schema);
    const optional = fallback === undefined ? 'optional' : `default ${JSON.stringify(fallback)}`;
    return [
      parameter,
      (Array.isArray(choices)
        ? choices.map((choice) => JSON.stringify(choice))
        : typesOf(schema, inputSchema).map(
            (type) => FILE_TYPES[`${filesTakenBy(schema, inputSchema)} ${type}`] ?? type,
          )
      ).join(' | ') || 'any',
      required.includes(parameter) ? 'required' : optional,
      typeof about === 'string' ? about : '',
    ];
  });
  return [paint('bold', oneLine(name)), indented(description ?? '', 2), indented(table(rows), 4)]
    .filter(Boolean)
    .join('\n');
}
