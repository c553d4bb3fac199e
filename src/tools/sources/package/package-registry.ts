import { z } from 'zod';
import type { Program, ProgramOptions } from '../../../sandbox/program';
import type { DescribeOptions, Lock } from '../source-kind';

export const packageSource = z.object({
  kind: z.literal('package'),
  registry: z.string(),
  /** With its extras or its scope. */
  name: z.string(),
  /** A version, a range or a tag. Absent for the newest. */
  version: z.string().optional(),
  args: z.array(z.string()).default([]),
  /** Which of its commands to start. */
  entry: z.string().optional(),
});

/** A published server, which runs on stdio. */
export type PackageSource = z.output<typeof packageSource>;
export type PackageName = Pick<PackageSource, 'name' | 'version'>;

/** Installs the packages of one registry. A fault of the package is a `LoadError`. */
export interface PackageRegistry {
  /** Reads what follows the registry's name and the colon. Equal requests give equal names. */
  parse(text: string): PackageName;
  /** The reverse of `parse`. */
  format(name: PackageName): string;
  /** `previous` is given only where it names the same package and version. Its lock is then kept. */
  lock(source: PackageSource, options: DescribeOptions<PackageSource>): Promise<Lock>;
  /** Another lock to try, if the server failed to start and the locked versions may be the cause. */
  relock?(source: PackageSource, failed: Lock, failure: string): Promise<Lock | undefined>;
  /** Installs and starts nothing. Its entrypoint is a `stdio` one, with the source's `args`. */
  program(source: PackageSource, options: ProgramOptions, lock: Lock): Program;
  warnings?(source: PackageSource, lock: Lock): string[];
}
