import { Argument, Option } from 'commander';
import type { About } from '../../about/about.dto';
import {
  type ClientName,
  CLIENTS,
  type ClientSetting,
  clientSettings,
  KEY_PLACEHOLDER,
  SECRET_PLACEHOLDER,
} from '../../common/client-settings';
import type { UploadSummary } from '../../tools/api/uploads.dto';
import type { BoxCommand, Context } from '../box-command';
import type { Api } from '../client/api';
import { ignoreStatus } from '../errors';
import { SELF } from '../invocation';
import { note, print } from '../terminal/output';
import { indented, oneLine, safeJson } from '../terminal/plain-text';
import { paint } from '../terminal/style';

export function registerConnecting(program: BoxCommand): void {
  program
    .command('connect')
    .description("print an MCP client's settings for this server")
    .addArgument(new Argument('<client>', 'the client').choices(CLIENTS))
    .addOption(
      new Option('--only <transport>', 'print just the JSON of one transport').choices([
        'http',
        'stdio',
      ]),
    )
    .examples('mcp-box connect claude', 'MCP_BOX_KEY=$KEY mcp-box connect cursor --only http')
    .clientAction(connect);
  program
    .command('console')
    .description('print a single-use sign-in link for the web console')
    .examples('mcp-box console')
    .clientAction(consoleLink);
}

async function connect(
  { api, output }: Context,
  client: ClientName,
  { only }: { only?: 'http' | 'stdio' },
): Promise<void> {
  const about = await api.get<About>('/about');
  // Never print the admin key found on this machine: these settings get committed to repositories.
  const settings = clientSettings(about, api.givenKey)[client];
  const { title, http, stdio } = settings;
  if (only) {
    const chosen = settings[only];
    if (!chosen)
      throw new Error(
        'Only an admin is told how to start the server over stdio. Set MCP_BOX_KEY to an admin key.',
      );
    print(safeJson(chosen.settings, 2));
  } else {
    output.show(settings, () =>
      [
        section(`${title}, over HTTP`, http),
        stdio &&
          section(`${title}, over stdio: on the server's machine, with the admin's rights`, stdio),
      ]
        .filter(Boolean)
        .join('\n\n'),
    );
  }
  if (about.server?.secrets?.length && only !== 'http') {
    const names = about.server.secrets.join(', ');
    note(
      `\nOver stdio, replace ${SECRET_PLACEHOLDER} with the server's own for: ${names}`,
      'yellow',
    );
  }
  if (api.givenKey || only === 'stdio') return;
  if (about.oauth) {
    note('\nOver HTTP, the client asks you to sign in. To use a key instead, set MCP_BOX_KEY.');
  } else if (about.needs_key) {
    note(
      `\nReplace ${KEY_PLACEHOLDER} with one from: ${SELF} keys create ${client} --tools '*'`,
      'yellow',
    );
  } else {
    await noteHiddenUploads(api, client);
  }
}

async function noteHiddenUploads(api: Api, client: ClientName): Promise<void> {
  const uploads = (await api.list<UploadSummary>('/tools').catch(ignoreStatus(401, 403))) ?? [];
  const hidden = uploads.filter(({ needs_key }) => needs_key).map(({ name }) => name);
  if (hidden.length === 0) return;
  note(
    `\nOver HTTP, a client with no key does not see: ${hidden.join(', ')}. For settings with a key, run:\n` +
      `  MCP_BOX_KEY=$(${SELF} keys create ${client} --tools '*') ${SELF} connect ${client}`,
    'yellow',
  );
}

function section(heading: string, { where, settings, command }: ClientSetting): string {
  const parts = [
    paint('bold', heading),
    `Put this in ${where}:`,
    indented(safeJson(settings, 2), 2),
  ];
  return [...parts, ...(command ? ['Or run:', indented(command, 2)] : [])].join('\n\n');
}

async function consoleLink({ api, output }: Context): Promise<void> {
  const { path } = await api.send<{ path: string }>('POST', '/console-links');
  const url = `${api.url?.href.replace(/\/$/, '')}${path}`;
  output.show({ url }, () => oneLine(url));
}
