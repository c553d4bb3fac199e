import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '../../../common/sha256';
import type { NodeInstallation } from './installation';

const PRELOAD = 'redirect-writes.cjs';
/** V8 sizes its heap by the machine's memory, and would reach a worker's limit before it collected. */
const HEAP_SHARE = 0.75;

/** It runs after the policy's variables are set, so that it can add to their PATH and NODE_OPTIONS. */
const START_SCRIPT = `export PATH="$MCP_BOX_APP/node_modules/.bin:$MCP_BOX_NODE/bin:$PATH"
export GOMAXPROCS="\${GOMAXPROCS:-4}"
export MCP_BOX_APP_WRITES="$PWD/.app"
export NODE_OPTIONS="--require \\"$MCP_BOX_NODE/${PRELOAD}\\" $1 $NODE_OPTIONS"
shift
exec "$@"
`;

export function heapOption(memoryBytes: number): string {
  return `--max-old-space-size=${Math.ceil((memoryBytes * HEAP_SHARE) / 2 ** 20)}`;
}

/** Runs a command of the app in a guest that has `LaunchOptions.node`. */
export function nodeCommand(command: readonly string[], memoryBytes: number): string[] {
  return ['/bin/sh', '-c', '. "$MCP_BOX_NODE/start.sh"', 'sh', heapOption(memoryBytes), ...command];
}

/** The directory that a guest finds at `$MCP_BOX_NODE`. `seen` gives a host's path as the guest sees it. */
export async function planRuntime(
  { node, npm }: NodeInstallation,
  seen: (path: string) => string,
): Promise<{ entry: string; write: (directory: string) => Promise<void> }> {
  const links = {
    node: seen(node),
    npm: join(seen(npm), 'bin/npm-cli.js'),
    npx: join(seen(npm), 'bin/npx-cli.js'),
  };
  const files = {
    'start.sh': START_SCRIPT,
    [PRELOAD]: await readFile(join(__dirname, 'redirect-writes.js'), 'utf8'),
  };
  return {
    entry: `guest/${sha256(JSON.stringify({ links, files })).slice(0, 16)}`,
    async write(directory) {
      await mkdir(join(directory, 'bin'));
      for (const [name, target] of Object.entries(links))
        await symlink(target, join(directory, 'bin', name));
      for (const [name, text] of Object.entries(files))
        await writeFile(join(directory, name), text);
    },
  };
}
