import { readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import type { BoundedTasks } from './bounded-tasks';
import { findInterpreter, type Interpreter, isSupported, probeInterpreter } from './interpreter';
import { findOnPath } from './processes';
import { compareVersions, satisfies } from './python-version';

const logger = new Logger('Python');

/** The server's own Python, and the others that are installed, for uploads that ask for one. */
export class Interpreters {
  private own?: Promise<Interpreter>;
  /** By real path. Each program is run once. */
  private readonly probed = new Map<string, Interpreter | undefined>();
  private readonly pinned = new Map<string, Interpreter>();

  constructor(
    private readonly configured: string | undefined,
    private readonly tasks: BoundedTasks,
  ) {}

  /** A failure is not remembered: Python may be installed while the server runs. */
  default(): Promise<Interpreter> {
    this.own ??= this.look((signal) => findInterpreter(this.configured, process.env, signal)).catch(
      (error: unknown) => {
        this.own = undefined;
        throw error;
      },
    );
    return this.own;
  }

  /**
   * The default Python if it matches, or if none does. Otherwise the oldest matching minor version,
   * which has the most wheels.
   */
  async choose(specifier: string | undefined): Promise<Interpreter> {
    const own = await this.default();
    if (specifier === undefined || satisfies(own.version, specifier)) return own;
    const matching = (await this.installed()).filter(({ version }) =>
      satisfies(version, specifier),
    );
    const oldestMinorNewestPatch = (a: Interpreter, b: Interpreter): number =>
      a.minor - b.minor || compareVersions(b.version, a.version);
    return matching.sort(oldestMinorNewestPatch)[0] ?? own;
  }

  /**
   * The pinned version, or the nearest installed one if it is missing, as after an upgrade or on a
   * replica.
   */
  async forPin(version: string | undefined): Promise<Interpreter> {
    if (version === undefined) return this.default();
    const known = this.pinned.get(version);
    if (known) return known;
    let python = await this.choose(`==${version}`);
    const sameMinor = `==${version.split('.', 2).join('.')}.*`;
    if (python.version !== version) python = await this.choose(sameMinor);
    if (satisfies(python.version, sameMinor)) this.pinned.set(version, python);
    else logger.warn(`An upload was added on Python ${version}, and runs on ${python.version}.`);
    return python;
  }

  private installed(): Promise<Interpreter[]> {
    return this.look(async (signal) => {
      const found = [];
      for (const candidate of await candidates(process.env)) {
        const path = await realpath(candidate).catch(() => undefined);
        if (path === undefined) continue;
        if (!this.probed.has(path))
          this.probed.set(path, await probeInterpreter(path, process.env, signal));
        const python = this.probed.get(path);
        if (python && isSupported(python)) found.push(python);
      }
      return found;
    });
  }

  private look<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.tasks.run('Looking for Python', SandboxUnavailableError, work);
  }
}

/** What is on `PATH`, and what pyenv and uv have installed. */
async function candidates(env: Environment): Promise<string[]> {
  const home = env.HOME || homedir();
  const pyenv = env.PYENV_ROOT || join(home, '.pyenv');
  const data = env.XDG_DATA_HOME || join(home, '.local', 'share');
  const stores = [join(pyenv, 'versions'), env.UV_PYTHON_INSTALL_DIR || join(data, 'uv', 'python')];
  const onPath = await findOnPath(/^python3(\.[1-9]\d)?$/, env);
  const managed = stores.map(async (store) =>
    (await readdir(store).catch(() => [])).sort().map((name) => join(store, name, 'bin/python3')),
  );
  // pyenv's shims are slow, and lead only to its versions.
  const direct = onPath.filter((path) => !path.startsWith(join(pyenv, 'shims')));
  return [...direct, ...(await Promise.all(managed)).flat()];
}
