import type { Build } from './directory-cache';
import { runCommand } from './run-command';

/**
 * Resolves to whether every file of the build compiled. They are never on this Python's path, so no
 * package's start-up hook runs.
 */
export async function byteCompile(
  python: string,
  build: Build,
  signal: AbortSignal,
): Promise<boolean> {
  const { ok } = await runCommand(
    [python, '-I', '-S', '-m', 'compileall', '-qq', '-j0', build.output],
    {
      cwd: build.scratch,
      env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      signal,
    },
  );
  return ok;
}
