import { Injectable, type Type } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { InvalidError } from '../../../common/refusals';
import type { Instance, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Description, Lock, SourceKind } from '../source-kind';
import type { SourceRequest } from '../source-request.dto';
import { NpmRegistry } from './npm-registry';
import { type PackageRegistry, type PackageSource, packageSource } from './package-registry';
import { PypiRegistry } from './pypi-registry';

/** By the word before the colon of an address. */
export const REGISTRIES: Record<string, Type<PackageRegistry>> = {
  npm: NpmRegistry,
  pypi: PypiRegistry,
};

const FOREIGN_FIELDS = ['origin', 'headers', 'oauth'] as const;

/** A published MCP server, which runs on stdio in the sandbox. */
@Injectable()
export class PackageSourceKind implements SourceKind<PackageSource> {
  readonly schema = packageSource;

  constructor(
    private readonly sandbox: SandboxService,
    private readonly moduleRef: ModuleRef,
  ) {}

  resolve(request: SourceRequest): PackageSource {
    const foreign = FOREIGN_FIELDS.find((field) => request[field]);
    if (foreign) {
      throw new InvalidError(
        `A published server takes no ${foreign}. Give it what it needs as args, or in its policy's env and secrets.`,
      );
    }
    const [, registry = '', text = ''] = /^(\w+):(.*)$/s.exec(request.source) ?? [];
    const { name, version } = this.registry({ registry }).parse(text.trim());
    const args = [...(request.args ?? [])];
    return { kind: 'package', registry, name, version, args, entry: request.entry ?? undefined };
  }

  label(source: PackageSource): string {
    const isKnown = Object.hasOwn(REGISTRIES, source.registry);
    return `${source.registry}:${isKnown ? this.registry(source).format(source) : source.name}`;
  }

  async describe(
    source: PackageSource,
    options: DescribeOptions<PackageSource>,
  ): Promise<Description> {
    this.sandbox.assertSupports('stdio');
    const registry = this.registry(source);
    const isSame = options.previous && this.label(options.previous.source) === this.label(source);
    const previous = isSame ? options.previous : undefined;
    const lock = await registry.lock(source, { ...options, previous });
    try {
      return await this.inspect(source, options, lock);
    } catch (error) {
      if (previous || !(error instanceof LoadError)) throw error;
      const other = await registry.relock?.(source, lock, error.message);
      if (!other) throw new LoadError([error.message, ...this.warnings(source, lock)].join('\n'));
      return this.inspect(source, options, other);
    }
  }

  warnings(source: PackageSource, lock: Lock): string[] {
    return this.registry(source).warnings?.(source, lock) ?? [];
  }

  launch(source: PackageSource, options: ProgramOptions, lock: Lock): Instance {
    return this.sandbox.instance(this.registry(source).program(source, options, lock));
  }

  isStdio(): boolean {
    return true;
  }

  private async inspect(
    source: PackageSource,
    options: ProgramOptions,
    lock: Lock,
  ): Promise<Description> {
    const program = this.registry(source).program(source, options, lock);
    const listings = await this.sandbox.inspect(program);
    if (Object.values(listings).flat().length > 0) return { ...lock, listings };
    throw new LoadError(
      `${this.label(source)} declares no tool, resource or prompt. It may need arguments or variables.`,
    );
  }

  private registry({ registry }: Pick<PackageSource, 'registry'>): PackageRegistry {
    const type = Object.hasOwn(REGISTRIES, registry) ? REGISTRIES[registry] : undefined;
    if (!type) throw new InvalidError(`Packages from "${registry}" need a later MCP Box.`);
    return this.moduleRef.get(type);
  }
}
