import { LoadError } from '../../sandbox.errors';
import { formatGitUrl } from '../git-source';
import {
  formatGitRequirement,
  type GitRequirement,
  parseGitRequirement,
  RUNNER_REQUIREMENT,
} from '../requirement';
import {
  type BuiltWheel,
  NoWheelError,
  type Sdist,
  type Uv,
  uvFindSdists,
  uvInstall,
  uvInstallBuilt,
  uvResolve,
} from '../uv';
import type { WheelBuilder } from './wheel-builder';

/** Bounds the search among the versions that have no wheel. */
const MAX_SEARCHES = 12;
const MAX_BUILDS = 50;
const URL_DEPENDENCY =
  /Package `([\w.-]+)` (?:was included as|attempted to resolve via) (?:a )?URL/;

interface GitPackage {
  readonly requirement: GitRequirement;
  readonly wheel: BuiltWheel;
}

/**
 * Resolves and installs one set of requirements. uv is restricted to wheels. When one is missing,
 * it is built in a sandbox and uv runs again.
 */
export class Installer {
  private readonly fromSdists = new Map<string, BuiltWheel>();
  private readonly fromGit: GitPackage[] = [];

  constructor(
    private readonly uv: Uv,
    private readonly builder: WheelBuilder,
  ) {}

  async resolve(requirements: readonly string[], refresh?: boolean): Promise<string[]> {
    const { repositories, others } = splitGit(requirements);
    for (const each of repositories) if (await this.applies(each)) await this.addGit(each);
    for (;;) {
      const lines = [
        ...others,
        ...this.fromGit.map(
          ({ requirement, wheel }) => `${wheel.name}${requirement.extras}==${wheel.version}`,
        ),
      ];
      try {
        const pins = await this.building(lines, true, (uv) => uvResolve({ ...uv, refresh }, lines));
        return pins.map((pin) => this.gitPin(pin) ?? pin);
      } catch (error) {
        const dependency = this.gitDependencyIn(error);
        if (!dependency) throw error;
        await this.addGit(dependency);
      }
    }
  }

  /** Without their dependencies, and whichever Python they need. Builds nothing. */
  newest(requirements: readonly string[], refresh?: boolean): Promise<string[]> {
    const uvOptions = [...this.uv.settings.uvOptions, '--python-version=3.99'];
    const uv = { ...this.uv, refresh, settings: { ...this.uv.settings, uvOptions } };
    return uvResolve(uv, requirements, false);
  }

  async install(pins: readonly string[], prefix: string): Promise<void> {
    const { repositories, others } = splitGit(pins);
    if (others.length > 0)
      await this.building(others, false, (uv) => uvInstall(uv, others, prefix));
    for (const each of repositories) await uvInstallBuilt(this.uv, await this.addGit(each), prefix);
  }

  /** Lets uv evaluate the marker, by putting it on a package that is known to exist. */
  private async applies({ marker }: GitRequirement): Promise<boolean> {
    if (!marker) return true;
    return (await uvResolve(this.uv, [`${RUNNER_REQUIREMENT} ; ${marker}`], false)).length > 0;
  }

  private async addGit(given: GitRequirement): Promise<BuiltWheel> {
    this.checkCount();
    const requirement = { ...given, source: await this.builder.lock(given.source) };
    const url = formatGitUrl(requirement.source);
    const wheel = await this.builder.fromGit(this.uv, requirement.source);
    if (given.name !== undefined && given.name !== wheel.name)
      throw new LoadError(`${url} holds the package ${wheel.name}, not ${given.name}.`);
    const rival = this.fromGit.find((each) => each.wheel.name === wheel.name);
    if (rival && rival.wheel.directory !== wheel.directory) {
      throw new LoadError(
        `${wheel.name} is required from both ${formatGitUrl(rival.requirement.source)} and ${url}. Keep one.`,
      );
    }
    this.fromGit.push({ requirement, wheel });
    return wheel;
  }

  private gitPin(pin: string): string | undefined {
    const found = this.fromGit.find(({ wheel }) => pin.startsWith(`${wheel.name}==`));
    const source = found?.requirement.source;
    return source && formatGitRequirement({ name: found.wheel.name, extras: '', source });
  }

  /** uv follows no URL in a package's dependencies, but names the first that is needed. */
  private gitDependencyIn(error: unknown): GitRequirement | undefined {
    const [, name] = (error instanceof LoadError && URL_DEPENDENCY.exec(error.message)) || [];
    if (name === undefined || this.fromGit.some(({ wheel }) => wheel.name === name))
      return undefined;
    return this.wheels()
      .flatMap(({ requires }) => requires.map(gitDependency))
      .find((each) => each?.name === name);
  }

  /** All that has been built. A dependency on one of the git packages is met by that package. */
  private wheels(): BuiltWheel[] {
    const withoutUrl = (line: string): string => {
      const name = gitDependency(line)?.name;
      const isMet = this.fromGit.some(({ wheel }) => wheel.name === name);
      return isMet ? line.replace(/@\s*[^\s;]+/, '') : line;
    };
    return [...this.fromGit.map(({ wheel }) => wheel), ...this.fromSdists.values()].map(
      (wheel) => ({ ...wheel, requires: wheel.requires.map(withoutUrl) }),
    );
  }

  /** Runs the work. While it fails for lack of wheels, builds those sdists and retries. */
  private async building<T>(
    lines: readonly string[],
    withDependencies: boolean,
    work: (uv: Uv) => Promise<T>,
  ): Promise<T> {
    for (;;) {
      const uv = { ...this.uv, built: this.wheels() };
      try {
        return await work(uv);
      } catch (error) {
        if (!(error instanceof NoWheelError)) throw error;
        for (const sdist of await this.sdistsToBuild(uv, lines, withDependencies, error)) {
          this.checkCount();
          this.fromSdists.set(pinOf(sdist), await this.builder.fromSdist(this.uv, sdist));
        }
      }
    }
  }

  /**
   * Returns at least one sdist. uv's error names every package with an unusable version, even
   * unneeded ones.
   */
  private async sdistsToBuild(
    uv: Uv,
    lines: readonly string[],
    withDependencies: boolean,
    failure: NoWheelError,
  ): Promise<Sdist[]> {
    const names = new Set(failure.names);
    /** Versions that already have a wheel, and still did not resolve. */
    const tried: Sdist[] = [];
    for (let search = 0; search < MAX_SEARCHES; search++) {
      const excluded = tried.filter(({ name }) => names.has(name));
      let found;
      try {
        found = await uvFindSdists(uv, lines, { names: [...names], excluded, withDependencies });
      } catch (error) {
        const more = error instanceof NoWheelError && error.names.filter((n) => !names.has(n));
        if (!more || more.length === 0) throw tried.length > 0 ? failure : error;
        for (const name of more) names.add(name);
        continue;
      }
      const unbuilt = found.filter((sdist) => !this.fromSdists.has(pinOf(sdist)));
      if (unbuilt.length === 0) break;
      const before = tried.length;
      for (const sdist of unbuilt) {
        if (!(await this.hasWheel(sdist))) continue;
        tried.push(sdist);
        names.delete(sdist.name);
      }
      if (tried.length === before) return unbuilt;
    }
    throw failure;
  }

  private async hasWheel(sdist: Sdist): Promise<boolean> {
    try {
      await uvResolve(this.uv, [pinOf(sdist)], false);
      return true;
    } catch (error) {
      if (error instanceof LoadError) return false;
      throw error;
    }
  }

  private checkCount(): void {
    if (this.fromGit.length + this.fromSdists.size < MAX_BUILDS) return;
    throw new LoadError(`These requirements need more than ${MAX_BUILDS} builds from source.`);
  }
}

function pinOf({ name, version }: Sdist): string {
  return `${name}==${version}`;
}

function splitGit(lines: readonly string[]): { repositories: GitRequirement[]; others: string[] } {
  return {
    repositories: lines.flatMap((line) => parseGitRequirement(line) ?? []),
    others: lines.filter((line) => !parseGitRequirement(line)),
  };
}

/**
 * Parses a git dependency from a wheel's metadata. A form that uploads may not use is left for uv
 * to refuse.
 */
function gitDependency(line: string): GitRequirement | undefined {
  try {
    return parseGitRequirement(line.split(';')[0] ?? '');
  } catch {
    return undefined;
  }
}
