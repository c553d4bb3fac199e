import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { attempt } from '../common/attempt';
// It sets a flag of V8's on Node 20, and a cache counts only under the flags that it was made with.
import '../common/exact-json';

const BUNDLE = join(__dirname, 'server.bundle.js');
export const CODE_CACHE = `${BUNDLE}.cache`;

/** Runs what the build has bundled, from the bytecode that it kept. V8 ignores that of another Node. */
export function loadBundle(): { exports: object; script: Script } {
  const source = `(function (exports, require, __filename, __dirname) {${readFileSync(BUNDLE, 'utf8')}\n})`;
  const cachedData = attempt(() => readFileSync(CODE_CACHE));
  const script = new Script(source, { filename: BUNDLE, cachedData });
  const exports = {};
  (script.runInThisContext() as (...args: unknown[]) => void)(exports, require, BUNDLE, __dirname);
  return { exports, script };
}
