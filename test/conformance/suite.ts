import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';

const ROOT = resolve(__dirname, '..', '..');
const SUITE = join(ROOT, 'node_modules', '.bin', 'conformance');
const OLDEST_NODE = 22;

/** This Node, or the one that scripts/setup.sh provides beside an older one. */
export function nodeForSuite() {
  const node = [process.execPath, join(ROOT, '.node', 'bin', 'node')].find((path) => {
    const { error, stdout } = spawnSync(path, ['-p', 'process.versions.node']);
    return !error && parseInt(String(stdout)) >= OLDEST_NODE;
  });
  if (node) return node;
  throw new Error(
    `The conformance suite needs Node ${OLDEST_NODE} or newer, and this is ${process.version}. Use a newer one, or install micromamba, with which \`npm test\` fetches one.`,
  );
}

export async function runSuite(node: string, args: string[]) {
  const suite = spawn(node, [SUITE, 'server', ...args], { timeout: 100_000 });
  const [stdout, stderr, [status]] = await Promise.all([
    text(suite.stdout),
    text(suite.stderr),
    once(suite, 'close'),
  ]);
  return { status, output: stripVTControlCharacters(stdout + stderr) };
}
