import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { EnvironmentsService } from '../../../sandbox/environments/environments.service';
import {
  compareVersions,
  isSpecifier,
  pinnedPython,
  satisfies,
} from '../../../sandbox/environments/python-version';
import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import { isOwnPackage } from '../../../sandbox/own-package';
import type { Entrypoint, Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Lock, Pins } from '../source-kind';
import type { PackageName, PackageRegistry, PackageSource } from './package-registry';
import { chooseCommand, readDistribution } from './pypi-command';

const FRESH = { fresh: true, withoutRunner: true };
/** How uv says that a version needs a later Python. */
const NEEDS_PYTHON = /(?:does not satisfy|requires) Python ?(>=?\d+(?:\.\d+)*)/g;
const MAX_PYTHONS = 4;
/** How code that was written for SDK 1 fails on SDK 2. */
const WRONG_SDK = /\b(?:Import|ModuleNotFound|Attribute|Type)Error: /;

/** What is stored beside the pins, as JSON. */
const lockfileSchema = z.object({
  command: z.array(z.string()).min(1),
  warnings: z.array(z.string()),
});

interface Resolution {
  readonly pins: Pins;
  readonly warnings: readonly string[];
}

/** Python packages, each in an environment of its own. */
@Injectable()
export class PypiRegistry implements PackageRegistry {
  constructor(
    private readonly sandbox: SandboxService,
    private readonly environments: EnvironmentsService,
  ) {}

  parse(text: string): PackageName {
    return parsePypiName(text);
  }

  format({ name, version = '' }: PackageName): string {
    return name + version;
  }

  async lock(source: PackageSource, { previous }: DescribeOptions<PackageSource>): Promise<Lock> {
    if (!previous)
      return this.withCommand(
        source,
        await this.underPythonBound(source, await this.newest(source)),
      );
    const { declaration } = previous;
    return this.withCommand(source, {
      pins: declaration.pins,
      warnings: this.warnings(source, declaration),
    });
  }

  /** Many servers ask for `mcp>=1.x`, which was written before there was an SDK 2. */
  async relock(source: PackageSource, failed: Lock, failure: string): Promise<Lock | undefined> {
    const sdk = versionOf('mcp', failed.pins);
    if (!sdk || parseInt(sdk, 10) < 2 || !WRONG_SDK.test(failure)) return undefined;
    const python = failed.pins.filter((pin) => pin.startsWith('python=='));
    const pins = await this.sandbox
      .resolve([exactly(source, failed.pins), 'mcp<2', ...python], FRESH)
      .catch(ifLoadError);
    const warning = `${source.name} does not start with mcp ${sdk}, so it is locked to mcp 1.`;
    return (
      pins &&
      this.withCommand(source, { pins, warnings: [...this.warnings(source, failed), warning] })
    );
  }

  program({ args }: PackageSource, options: ProgramOptions, lock: Lock): Program {
    const entrypoint = (): Entrypoint => {
      const command = readLockfile(lock)?.command;
      // mcp-server-fetch uses this. Where it finds Node, it runs npm in its own read-only directory.
      const hidden = versionOf('readabilipy', lock.pins) ? ['node'] : [];
      if (command) return { worker: 'stdio', command, args, hidden };
      throw new LoadError('Its recorded command cannot be read. Add the upload again.');
    };
    return { ...options, pins: lock.pins, entrypoint };
  }

  warnings(_: PackageSource, lock: Lock): string[] {
    return readLockfile(lock)?.warnings ?? [];
  }

  /** uv would quietly take an old release where the newest needs a later Python than the server's. */
  private async newest(source: PackageSource): Promise<Resolution> {
    const requirement = this.format(source);
    const latest = await this.sandbox
      .resolve([requirement], { ...FRESH, anyPython: true })
      .catch(ifLoadError);
    const pins = await this.resolveOnAnyPython(requirement);
    const [wanted, found] = [versionOf(source.name, latest), versionOf(source.name, pins)];
    if (!wanted || !found || !(compareVersions(wanted, found) > 0)) return { pins, warnings: [] };
    try {
      return { pins: await this.resolveOnAnyPython(exactly(source, latest)), warnings: [] };
    } catch (error) {
      if (!(error instanceof LoadError)) throw error;
      const reason = error.message.split('\n', 1)[0]?.replace(/:$/, '.');
      return { pins, warnings: [`This is version ${found}, which is not the newest. ${reason}`] };
    }
  }

  /** On the server's own Python, or else on an installed one that is recent enough. */
  private async resolveOnAnyPython(requirement: string): Promise<Pins> {
    const bounds = new Set(['']);
    let failure = '';
    // Each failure may add bounds to try.
    for (const bound of bounds) {
      try {
        return await this.sandbox.resolve(
          [requirement, ...(bound ? [`python${bound}`] : [])],
          FRESH,
        );
      } catch (error) {
        failure = error instanceof LoadError ? error.message : '';
        const needed = [...failure.matchAll(NEEDS_PYTHON)].map(([, each]) => each as string);
        if (needed.length === 0) throw error;
        for (const each of needed) if (bounds.size <= MAX_PYTHONS) bounds.add(each);
      }
    }
    throw new LoadError(
      `${requirement} needs Python ${[...bounds].at(-1)}, and none is installed. Install one on the ` +
        `server, and add or upgrade the package again.\n${failure}`,
    );
  }

  /** uv ignores an upper bound on Python, so that is read from the installed package. */
  private async underPythonBound(source: PackageSource, found: Resolution): Promise<Resolution> {
    const environment = await this.environments.ensure(found.pins);
    const { python } = await readDistribution(environment, source.name);
    const minor = /python(3\.\d+)\/site-packages$/.exec(environment.sitePackages)?.[1];
    if (!python || !minor || !isSpecifier(python)) return found;
    if (['0', '99'].some((patch) => satisfies(`${minor}.${patch}`, python))) return found;
    const pins = await this.sandbox
      .resolve([exactly(source, found.pins), `python${python}`], FRESH)
      .catch(ifLoadError);
    if (pins && satisfies(pinnedPython(pins) ?? minor, python)) return { ...found, pins };
    const warning = `${source.name} asks for Python ${python}, and none is installed, so it runs on ${minor}.`;
    return { ...found, warnings: [...found.warnings, warning] };
  }

  private async withCommand(source: PackageSource, { pins, warnings }: Resolution): Promise<Lock> {
    const distribution = await readDistribution(await this.environments.ensure(pins), source.name);
    const command = chooseCommand(distribution, source.entry);
    return { pins, lockfile: JSON.stringify({ command, warnings }) };
  }
}

function readLockfile({ lockfile = '' }: Lock): z.output<typeof lockfileSchema> | undefined {
  return attempt(() => lockfileSchema.parse(JSON.parse(lockfile)));
}

function versionOf(nameWithExtras: string, pins: Pins = []): string | undefined {
  const start = `${nameWithExtras.replace(/\[.*/, '')}==`;
  return pins.find((pin) => pin.startsWith(start))?.slice(start.length);
}

/** The requirement for the version that the pins have. */
function exactly({ name }: PackageName, pins?: Pins): string {
  return `${name}==${versionOf(name, pins)}`;
}

function ifLoadError(error: unknown): undefined {
  if (!(error instanceof LoadError)) throw error;
}

/** Takes what `uvx` takes: a PEP 508 name with extras and versions, `NAME@1.2` or `NAME@latest`. */
export function parsePypiName(text: string): PackageName {
  const line = text.replace(/\s*@latest$/i, '').replace(/\s*@(?=v?\d)/, '==');
  if (line === '' || /[@;/:]/.test(line)) {
    throw new LoadError(
      'After "pypi:", name a package, such as mcp-server-time, mcp-server-time==1.2 or name[extra]>=1.2.',
    );
  }
  const [, name = '', version] = /^([^<>=!~]+)(.+)?$/.exec(normaliseRequirement(line)) ?? [];
  if (isOwnPackage(name) || /^python(\[|$)/.test(name)) {
    throw new LoadError(`${name} is not a published server.`);
  }
  return { name, version };
}
