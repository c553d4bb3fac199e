import { normaliseRequirement } from '../sandbox/environments/requirement';
import { bareCode, importsFastMcp, libraryImports } from '../sandbox/library-imports';

const SDK_1 = 'mcp>=1.2,<2';
const SDK_2 = 'mcp>=2,<3';
const FASTMCP = 'fastmcp>=2';

/** Names that only SDK 2 has, for a file whose modules are in both versions. */
const SDK_2_NAMES =
  /\b(?:MCPServer|MCPError|ServerRequestContext|mcp_types|on_(?:list|call)_tools?)\b/;

/** The file's own requirements, and the library that its imports call for unless they pin it. */
export function withLibrary(code: string, requirements: readonly string[]): string[] {
  const pinned = new Set(requirements.map(pinnedPackage));
  const libraries = librariesFor(code).filter((line) => !pinned.has(/^\w+/.exec(line)?.[0]));
  return [...requirements, ...libraries];
}

function librariesFor(code: string): string[] {
  const modules = libraryImports(code);
  if (modules.length === 0) return [];
  const imports = (name: string): boolean => modules.some((each) => each.startsWith(name));
  const sdk = imports('mcp.server.mcpserver')
    ? SDK_2
    : imports('mcp.server.fastmcp')
      ? SDK_1
      : undefined;
  if (importsFastMcp(code)) return sdk ? [FASTMCP, sdk] : [FASTMCP];
  return [sdk ?? (SDK_2_NAMES.test(bareCode(code)) ? SDK_2 : SDK_1)];
}

/** A lower bound alone pins nothing: `mcp>=1.2` was written before there was an SDK 2. */
function pinnedPackage(requirement: string): string | undefined {
  const [head = ''] = normaliseRequirement(requirement).split(';');
  return /==|~=|<|^mcp\b.*>=?2/.test(head) ? /^[\w-]+/.exec(head)?.[0] : undefined;
}
