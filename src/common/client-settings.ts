// The web console bundles this file, so it imports nothing.

export const CLIENTS = ['claude', 'cursor', 'vscode'] as const;
export type ClientName = (typeof CLIENTS)[number];

/** A placeholder for a key that is needed but was not given. */
export const KEY_PLACEHOLDER = '<your key>';

/** A placeholder for a secret setting. Omitting DATABASE_URL would silently select another store. */
export const SECRET_PLACEHOLDER = '<its value>';

/** The part of `GET /api/v1/about` that a client's settings depend on. */
export interface ServerFacts {
  readonly mcp_url: string;
  readonly needs_key: boolean;
  /** An older server does not say. */
  readonly oauth?: boolean;
  readonly server?: {
    readonly home: string;
    readonly command: readonly string[];
    /** An older server gives neither of these. */
    readonly env?: Readonly<Record<string, string>>;
    readonly secrets?: readonly string[];
  };
}

export interface ClientSetting {
  /** The file that `settings` goes in. */
  readonly where: string;
  readonly settings: object;
  /** A shell command that does the same, where the client has one. */
  readonly command?: string;
}

export interface ClientSettings {
  readonly title: string;
  readonly http: ClientSetting;
  /** Absent unless an admin asked: only they are told how the server is started. */
  readonly stdio?: ClientSetting;
}

const NAME = 'mcp-box';
const CLAUDE_FILE = '.mcp.json in your project';
const CURSOR_FILE = '~/.cursor/mcp.json, or .cursor/mcp.json in your project';
const VSCODE_FILE = '.vscode/mcp.json in your project, or "MCP: Open User Configuration"';

function shellLine(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}

/** What each client needs to reach this server, over HTTP and over stdio. */
export function clientSettings(
  { mcp_url: url, needs_key, oauth, server }: ServerFacts,
  key?: string,
): Record<ClientName, ClientSettings> {
  // A client that is given a header sends it, and does not sign in.
  const shownKey = key || (needs_key && !oauth ? KEY_PLACEHOLDER : undefined);
  const bearer = shownKey && `Bearer ${shownKey}`;
  const http = { url, ...(bearer && { headers: { Authorization: bearer } }) };
  const stdio = server && {
    command: server.command[0] ?? NAME,
    args: [...server.command.slice(1), 'stdio'],
    env: {
      MCP_BOX_HOME: server.home,
      ...server.env,
      ...Object.fromEntries(server.secrets?.map((name) => [name, SECRET_PLACEHOLDER]) ?? []),
    },
  };
  const header = bearer ? ['--header', `Authorization: ${bearer}`] : [];

  return {
    claude: {
      title: 'Claude',
      http: {
        where: `${CLAUDE_FILE} (Claude Code)`,
        settings: { mcpServers: { [NAME]: { type: 'http', ...http } } },
        command: shellLine(['claude', 'mcp', 'add', '--transport', 'http', NAME, url, ...header]),
      },
      stdio: stdio && {
        where: `${CLAUDE_FILE} (Claude Code), or claude_desktop_config.json (Claude Desktop)`,
        settings: { mcpServers: { [NAME]: stdio } },
        // --env takes any number of values, so the name comes before it.
        command: shellLine([
          ...['claude', 'mcp', 'add', NAME],
          ...Object.entries(stdio.env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
          ...['--', stdio.command, ...stdio.args],
        ]),
      },
    },
    cursor: {
      title: 'Cursor',
      http: { where: CURSOR_FILE, settings: { mcpServers: { [NAME]: http } } },
      stdio: stdio && {
        where: CURSOR_FILE,
        settings: { mcpServers: { [NAME]: { type: 'stdio', ...stdio } } },
      },
    },
    vscode: {
      title: 'VS Code',
      http: { where: VSCODE_FILE, settings: { servers: { [NAME]: { type: 'http', ...http } } } },
      stdio: stdio && {
        where: VSCODE_FILE,
        settings: { servers: { [NAME]: { type: 'stdio', ...stdio } } },
      },
    },
  };
}
