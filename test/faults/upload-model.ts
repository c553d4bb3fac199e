import type { Box } from '../support/box';

/** Each version declares one tool of its own, so its name tells which code it came from. */
export const codeOf = (tool: string) => `@mcp.tool\ndef ${tool}() -> str:\n    return "${tool}"\n`;

export interface Upload {
  live: boolean;
  /** The tool of each version, from version 1 on. */
  tools: string[];
}

export interface Change {
  kind: 'add' | 'replace' | 'rollback' | 'remove' | 'purge';
  name: string;
  request: Parameters<Box['api']>;
  after: Upload;
}

export const ABSENT: Upload = { live: false, tools: [] };
const LISTED_VERSIONS = 21;

export function changeOf(
  kind: Change['kind'],
  name: string,
  { tools }: Upload,
  tool: string,
): Change {
  const path = `/tools/${name}`;
  const change = (after: Upload, ...request: Change['request']) => ({ kind, name, request, after });
  if (kind === 'purge') return change(ABSENT, 'DELETE', `${path}?purge=true`);
  if (kind === 'remove') return change({ live: false, tools }, 'DELETE', path);
  if (kind !== 'rollback') {
    return change({ live: true, tools: [...tools, tool] }, 'PUT', path, codeOf(tool));
  }
  const version = Math.max(1, tools.length - 1);
  const after = { live: true, tools: [...tools, tools[version - 1]!] };
  return change(after, 'POST', `${path}/rollback`, { version });
}

/** What `observe` must find. */
export function viewOf({ live, tools }: Upload) {
  if (!live) return undefined;
  const history = tools.map((tool, index) => [index + 1, tool]).slice(-LISTED_VERSIONS);
  return {
    status: 'served',
    version: tools.length,
    code: codeOf(tools.at(-1)!),
    declared: tools.slice(-1),
    history: history.reverse(),
    previousCode: tools.length > 1 ? codeOf(tools.at(-2)!) : undefined,
  };
}

export async function observe(box: Box, name: string) {
  const { status, body } = await box.api('GET', `/tools/${name}`);
  if (status === 404) return undefined;
  expect(status).toBe(200);
  const { items } = await box.must('GET', `/tools/${name}/versions`);
  const previous =
    items[1] && (await box.must('GET', `/tools/${name}/versions/${items[1].version}`));
  return {
    status: body.status,
    version: body.version,
    code: body.code,
    declared: body.tools.map((tool) => tool.name),
    history: items.map(({ version, tools }) => [version, ...tools]),
    previousCode: previous?.code,
  };
}
