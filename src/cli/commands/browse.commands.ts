import type { Command } from 'commander';
import { ApiError, path } from '../../common/rest-client';
import type { UploadDetail, UploadSummary } from '../../tools/api/upload.views';
import { ignoreStatus } from '../errors';
import { SELF } from '../invocation';
import { parseName } from '../option-parsers';
import { localTime } from '../terminal/time';
import { asClient, type Context } from './client-command';
import { describeTool, describeUpload, statusCell, type Tool } from './describe';

export function registerBrowsing(program: Command): void {
  asClient(
    program
      .command('ls')
      .description('list the uploads')
      .argument('[words...]', 'only those whose names or descriptions have these words')
      .option('--tools', 'list every tool that you may call instead, built-in ones too'),
    ['mcp-box ls', 'mcp-box ls --tools weather', "mcp-box ls --json | jq -r '.[].name'"],
    list,
  );
  asClient(
    program
      .command('show')
      .description('describe an upload or a tool, with its parameters')
      .argument('<name>', 'an upload, or else a tool', parseName)
      .option('--code', "print only the upload's code"),
    ['mcp-box show weather', 'mcp-box show weather --code > weather.py'],
    show,
  );
}

async function list(
  { api, output }: Context,
  words: string[],
  options: { tools?: boolean },
): Promise<void> {
  const q = words.join(' ') || undefined;
  const whenEmpty = q
    ? `Nothing matches "${q}".`
    : `Nothing here yet. Add a Python file: ${SELF} add FILE`;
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
  output.list(
    await api.list<UploadSummary>('/tools', { q }),
    {
      NAME: ({ name }) => name,
      VERSION: ({ version }) => version,
      STATUS: statusCell,
      UPDATED: ({ updated_at }) => localTime(updated_at),
      TOOLS: ({ tools, error }) => error ?? tools.map(({ name }) => name).join(', '),
    },
    whenEmpty,
  );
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
