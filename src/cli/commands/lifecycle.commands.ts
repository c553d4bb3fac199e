import { localTime } from '../../common/local-time';
import { path } from '../../common/rest-client';
import { kindOfAddress } from '../../common/source-address';
import type {
  SavedUploadResponse,
  UploadDetail,
  VersionDetail,
  VersionSummary,
} from '../../tools/api/uploads.dto';
import type { BoxCommand, Context } from '../box-command';
import { parseCount, parseName } from '../option-parsers';
import { note, withProgress } from '../terminal/output';

export function registerLifecycle(program: BoxCommand): void {
  const onUpload = (name: string, description: string): BoxCommand =>
    program.command(name).description(description).argument('<name>', 'the upload', parseName);

  onUpload('rm', 'remove an upload')
    .option('--purge', 'also delete its versions, its policy and its /data')
    .examples('mcp-box rm weather')
    .clientAction(remove);
  onUpload('history', "list an upload's versions")
    .argument('[version]', "print this version's code", parseCount)
    .examples('mcp-box history weather', 'mcp-box history weather 2 | diff - weather.py')
    .clientAction(history);
  onUpload('rollback', 'go back to an earlier version')
    .argument('[version]', 'by default, the previous version', parseCount)
    .examples('mcp-box rollback weather', 'mcp-box rollback weather 2')
    .clientAction(rollBack);
  onUpload('upgrade', "update to the newest packages, or to a remote server's current tools")
    .option('--dry-run', 'show what would change, and change nothing')
    .examples('mcp-box upgrade mcp-server-time --dry-run', 'mcp-box upgrade vendor')
    .clientAction(upgrade);
  for (const [verb, description] of [
    ['disable', 'stop serving an upload without removing it'],
    ['enable', 'serve an upload again'],
  ] as const) {
    onUpload(verb, description)
      .examples(`mcp-box ${verb} weather`)
      .clientAction(async ({ api, output }, name: string) => {
        const upload = await api.send<UploadDetail>('POST', path`/tools/${name}/${verb}`, {
          noTimeout: true,
        });
        output.say(upload, `${name} is now ${upload.status}. ${upload.error ?? ''}`.trim());
      });
  }
}

async function remove(
  { api, output }: Context,
  name: string,
  { purge }: { purge?: boolean },
): Promise<void> {
  await api.send('DELETE', path`/tools/${name}`, { query: { purge } });
  output.say({ removed: name }, `Removed ${name}.`);
}

async function history({ api, output }: Context, name: string, version?: number): Promise<void> {
  if (version)
    return output.code(await api.get<VersionDetail>(path`/tools/${name}/versions/${version}`));
  output.list(
    await api.list<VersionSummary>(path`/tools/${name}/versions`),
    {
      VERSION: ({ version, current }) =>
        current ? { text: `${version} (current)`, style: 'green' } : version,
      SAVED: ({ saved_at }) => localTime(saved_at),
      BY: ({ saved_by }) => saved_by ?? '-',
      RESTORES: ({ restored_from }) => restored_from ?? '-',
      SOURCE: ({ source }) => source ?? 'file',
      TOOLS: ({ tools }) => tools.join(', '),
    },
    'No versions are kept.',
  );
}

async function rollBack({ api, output }: Context, name: string, version?: number): Promise<void> {
  const saved = await withProgress(
    `Loading the earlier version of ${name}`,
    api.send<SavedUploadResponse>('POST', path`/tools/${name}/rollback`, {
      body: { version },
      noTimeout: true,
    }),
  );
  for (const warning of saved.warnings) note(`Warning: ${warning}`, 'yellow');
  output.say(saved, `Rolled ${name} back. The earlier code is now version ${saved.version}.`);
}

async function upgrade(
  { api, output }: Context,
  name: string,
  { dryRun }: { dryRun?: boolean },
): Promise<void> {
  const before = await api.get<UploadDetail>(path`/tools/${name}`);
  const saved = await withProgress(
    `Loading the newest version of ${name}`,
    api.send<SavedUploadResponse>('POST', path`/tools/${name}/upgrade`, {
      query: { dry_run: dryRun },
      noTimeout: true,
    }),
  );
  for (const warning of saved.warnings) note(`Warning: ${warning}`, 'yellow');
  if (saved.version === before.version) {
    const isProject = kindOfAddress(saved.source ?? '') === 'project';
    const unchanged = `The packages of ${name} are up to date. For newer code, add it again with --replace.`;
    return output.say(saved, isProject ? unchanged : `${name} is up to date.`);
  }
  const outcome = dryRun ? 'Nothing was changed.' : `Saved ${name}, version ${saved.version}.`;
  output.say(saved, [...differences(before, saved), outcome].join('\n'));
}

type Contents = Pick<UploadDetail, 'requirements' | 'tools'>;

function differences(before: Contents, after: Contents): string[] {
  const partsOf = ({ requirements, tools }: Contents): Map<string, string> =>
    new Map([
      ...requirements.map((pin) => [pin, ''] as const),
      ...tools.map((tool) => [`the tool ${tool.name}`, JSON.stringify(tool)] as const),
    ]);
  const [old, now] = [partsOf(before), partsOf(after)];
  return [
    ...[...old.keys()].filter((part) => !now.has(part)).map((part) => `- ${part}`),
    ...[...now]
      .filter(([part, value]) => old.get(part) !== value)
      .map(([part]) => `${old.has(part) ? '~' : '+'} ${part}`),
  ];
}
