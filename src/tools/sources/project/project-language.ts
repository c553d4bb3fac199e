import type { Instance, ProgramOptions } from '../../../sandbox/program';
import type { Description, Lock } from '../source-kind';

export interface Project {
  /** The hash of its archive. */
  readonly archive: string;
  readonly entry?: string;
  readonly args: readonly string[];
  /** Unpacks it into the cache, if need be. Serves as `LaunchOptions.app`, and must not be changed. */
  readonly directory: () => Promise<string>;
  /** Its tar.gz, which has no top folder. */
  readonly read: () => Promise<Buffer>;
}

export interface ProjectOptions extends ProgramOptions {
  /** The lock of the version that this one replaces, if that was in the same language. */
  readonly previous?: Lock;
  readonly upgrade?: boolean;
}

/** Runs the projects of one language. Apart from `claims`, the methods are those of `SourceKind`. */
export interface ProjectLanguage {
  readonly isStdio?: boolean;
  /** Whether the project is in this language. The first language that says so gets it. */
  claims(project: Project): Promise<boolean>;
  describe(project: Project, options: ProjectOptions): Promise<Description>;
  warnings?(lock: Lock): string[];
  launch(project: Project, options: ProgramOptions, lock: Lock): Instance;
}
