import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { isSpecifier, pinnedPython, satisfies } from '../../../sandbox/environments/python-version';
import type { Entrypoint, Instance, Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Description, Lock, Pins, SourceKind } from '../source-kind';
import {
  blamesLibraryVersion,
  importsFastMcp,
  libraryImports,
  requirementChoices,
} from './mcp-libraries';
import { normaliseSource } from './normalise-source';
import { readRequiredPython, readRequirements } from './requirements';

const fileSource = z.object({ kind: z.literal('file'), code: z.string() });

/** One Python file, in Box style or on an MCP library. */
export type FileSource = z.output<typeof fileSource>;

@Injectable()
export class FileSourceKind implements SourceKind<FileSource> {
  readonly schema = fileSource;

  constructor(private readonly sandbox: SandboxService) {}

  label(): string {
    return 'file';
  }

  /** Candidate locks, the most likely first, if the requirements allow several library versions. */
  private async *locks(
    { code }: FileSource,
    { previous, upgrade: fresh }: DescribeOptions<FileSource>,
  ): AsyncIterable<Pins> {
    // After an upgrade, these are newer than the ones recorded for its requirements.
    const kept = previous && this.warnings(previous.source, previous.declaration).length === 0;
    if (kept && hasSameRequirements(previous.source.code, code)) yield previous.declaration.pins;
    const specifier = readRequiredPython(code);
    const python = specifier && isSpecifier(specifier) ? [`python${specifier}`] : [];
    for (const choice of requirementChoices(code, readRequirements(code))) {
      yield await this.sandbox.resolve([...choice, ...python], { fresh });
    }
  }

  warnings({ code }: FileSource, { pins }: Lock): string[] {
    const specifier = readRequiredPython(code);
    return specifier === undefined ? [] : pythonWarnings(specifier, pins, 'file');
  }

  async describe(source: FileSource, options: DescribeOptions<FileSource>): Promise<Description> {
    const found = await firstThatLoads(this.locks(source, options), async (pins) => ({
      pins,
      listings: await this.sandbox.inspect(this.program(source, options, pins)),
    }));
    if (Object.values(found.listings).flat().length > 0) return found;
    throw new LoadError('The file declares no tool. Put @mcp.tool above a function.');
  }

  launch(source: FileSource, options: ProgramOptions, { pins }: Lock): Instance {
    return this.sandbox.instance(this.program(source, options, pins));
  }

  private program({ code }: FileSource, options: ProgramOptions, pins: Pins): Program {
    const entrypoint = (): Entrypoint => {
      const params = {
        name: options.name,
        code: normaliseSource(code),
        fastmcp: importsFastMcp(code),
      };
      return libraryImports(code).length > 0
        ? { worker: 'library', method: 'box/serve', params }
        : { worker: 'serial', method: 'box/load', params };
    };
    return { ...options, pins, entrypoint };
  }
}

/** A git branch may have moved, so a file that names a repository is always resolved again. */
function hasSameRequirements(before: string, now: string): boolean {
  const wanted = (code: string): string =>
    JSON.stringify([requirementChoices(code, readRequirements(code)), readRequiredPython(code)]);
  const current = wanted(now);
  return attempt(() => wanted(before)) === current && !/git\+http/i.test(current);
}

export function pythonWarnings(
  specifier: string,
  pins: Pins,
  subject: 'file' | 'project',
): string[] {
  const written = `requires-python = ${JSON.stringify(specifier.slice(0, 100))}`;
  if (!isSpecifier(specifier))
    return [`${written} is not valid, and is ignored. Write one such as ">=3.12".`];
  const version = pinnedPython(pins);
  if (version === undefined || satisfies(version, specifier)) return [];
  return [
    `No installed Python matches ${written}, so the ${subject} runs on Python ${version}. ` +
      `Install one that matches, and add the ${subject} again.`,
  ];
}

/** Tries other versions of the code's MCP library, as long as the failure looks like a version mismatch. */
export async function firstThatLoads<Candidate>(
  locks: AsyncIterable<Candidate>,
  load: (lock: Candidate) => Promise<Description>,
): Promise<Description> {
  let firstFailure: LoadError | undefined;
  try {
    for await (const lock of locks) {
      try {
        return await load(lock);
      } catch (error) {
        if (!(error instanceof LoadError && blamesLibraryVersion(error.message))) throw error;
        firstFailure ??= error;
      }
    }
  } catch (error) {
    // A traceback from another version means that the code got further there.
    if (!firstFailure || !(error instanceof LoadError) || error.message.includes('Traceback'))
      throw error;
  }
  throw firstFailure as LoadError;
}
