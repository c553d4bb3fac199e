import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { chooseBin, commandFor } from '../../../sandbox/environments/node/commands';
import { NodeEnvironmentsService } from '../../../sandbox/environments/node/node-environments.service';
import {
  engineWarnings,
  isRegistrySpec,
  parseLock,
  pinsOf,
} from '../../../sandbox/environments/node/package-lock';
import { PACKAGE_NAME } from '../../../sandbox/environments/node/portable-packages';
import type { Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Lock } from '../source-kind';
import type { PackageName, PackageRegistry, PackageSource } from './package-registry';

const MAX_NAME_LENGTH = 214;

/** npm packages. The lock is a package-lock.json whose only dependency is the server. */
@Injectable()
export class NpmRegistry implements PackageRegistry {
  constructor(
    private readonly sandbox: SandboxService,
    private readonly node: NodeEnvironmentsService,
  ) {}

  parse(text: string): PackageName {
    return parseNpmName(text);
  }

  format({ name, version }: PackageName): string {
    return version === undefined ? name : `${name}@${version}`;
  }

  async lock(source: PackageSource, { previous }: DescribeOptions<PackageSource>): Promise<Lock> {
    this.sandbox.assertSupports('app');
    const { name, version = '*', entry } = source;
    const label = this.format(source);
    const lock =
      parseLock(previous?.declaration.lockfile) ??
      (await this.node.resolve(label, { dependencies: { [name]: version } }));
    const location = `node_modules/${name}`;
    const bins = lock.packages[location]?.bin ?? {};
    const bin = chooseBin(name, bins, entry);
    if (bin === undefined && Object.keys(bins).length === 0)
      throw new LoadError(`${label} has no command (no "bin"), so it is a library, not a server.`);
    if (bin === undefined) {
      const problem = entry === undefined ? 'several commands' : `no command "${entry}"`;
      const candidates = Object.keys(bins).slice(0, 20).join(', ');
      throw new LoadError(`${label} has ${problem}. Choose one as the entry: ${candidates}`);
    }
    const directory = await this.node.install(lock, { label });
    const start = await commandFor(directory, join(location, bin));
    return {
      pins: pinsOf(lock),
      lockfile: JSON.stringify({ ...lock, mcpBox: { ...lock.mcpBox, start } }),
    };
  }

  program(source: PackageSource, options: ProgramOptions, { lockfile }: Lock): Program {
    return this.node.program({ label: this.format(source), lockfile, args: source.args }, options);
  }

  warnings(_: PackageSource, { lockfile }: Lock): string[] {
    const lock = parseLock(lockfile);
    return lock ? engineWarnings(lock) : [];
  }
}

/** Takes what `npx` takes from a registry: a name, and perhaps `@` and a version, a range or a tag. */
export function parseNpmName(text: string): PackageName {
  const [, name = '', version = ''] = /^(@?[^@]*)(?:@(.*))?$/s.exec(text) ?? [];
  const isName = PACKAGE_NAME.test(name) && name.length <= MAX_NAME_LENGTH && !name.startsWith('-');
  if (!isName || version.startsWith('npm:') || !isRegistrySpec(version)) {
    throw new LoadError(
      'After "npm:", name a package of the registry, such as name, @scope/name@1.2.3, name@^1 or name@next. ' +
        'Add a repository by its git URL.',
    );
  }
  return { name, version: ['', 'latest'].includes(version) ? undefined : version };
}
