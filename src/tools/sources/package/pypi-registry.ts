import { Injectable } from '@nestjs/common';
import { EnvironmentsService } from '../../../sandbox/environments/environments.service';
import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import { isOwnPackage } from '../../../sandbox/own-package';
import type { Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Lock, Pins } from '../source-kind';
import type { PackageName, PackageRegistry, PackageSource } from './package-registry';
import { chooseCommand, readDistribution } from './pypi-command';

/** Python packages. The lock is the environment's pins, with the command to start as its `lockfile`. */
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
    const pins = previous?.declaration.pins ?? (await this.resolve(this.format(source)));
    const distribution = await readDistribution(await this.environments.ensure(pins), source.name);
    return { pins, lockfile: JSON.stringify(chooseCommand(distribution, source.entry)) };
  }

  program({ args }: PackageSource, options: ProgramOptions, { pins, lockfile }: Lock): Program {
    const command = (): string[] => JSON.parse(lockfile ?? '') as string[];
    return { ...options, pins, entrypoint: () => ({ worker: 'stdio', command: command(), args }) };
  }

  private resolve(requirement: string): Promise<Pins> {
    return this.sandbox.resolve([requirement], { fresh: true, withoutRunner: true });
  }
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
