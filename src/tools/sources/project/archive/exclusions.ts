import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeBytes } from '../../../../common/text';
import { parentsOf } from './project-files';

export const GITIGNORE = '.gitignore';
/** A directory that has one of these is a Python environment, whatever its name. */
export const ENVIRONMENT_MARKERS = ['pyvenv.cfg', 'conda-meta'];

/** No `.gitignore` can bring these back. */
const NEVER = [
  /^\.env(rc|\..*)?$/i,
  /^\.(npmrc|pypirc|netrc|git-credentials)$/,
  /^\.(git|hg|svn|venv)$/i,
  /^(node_modules|__pycache__|\.(mypy|pytest|ruff)_cache)$/,
  // What macOS and Windows put beside files. The last is a folder's icon.
  /^(__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|Icon\r)$/s,
];

/** Decides which files are left out of a project. Paths are relative to one root, which is `''`. */
export class Exclusions {
  private readonly rules = new Map<string, Ignore>();
  private readonly environments = new Set<string>();
  private readonly directories = new Map<string, boolean>();

  addGitignore(directory: string, content: Buffer): void {
    const rules =
      this.rules.get(directory) ?? ignore({ ignorecase: false, allowRelativePaths: true });
    const text = decodeBytes(content).normalize('NFC');
    // Among other line ends, a CR is part of a pattern, as in `Icon\r`.
    this.rules.set(directory, rules.add(text.includes('\n') ? text : text.split('\r')));
  }

  addEnvironment(directory: string): void {
    this.environments.add(directory);
  }

  /** Asked once all rules have been added. */
  excludesFileOrParent(path: string): boolean {
    const excludesDirectory = (directory: string): boolean => {
      const excluded = this.directories.get(directory) ?? this.excludes(directory, true);
      this.directories.set(directory, excluded);
      return excluded;
    };
    return parentsOf(path).some(excludesDirectory) || this.excludes(path, false);
  }

  /** For a path whose parents are kept. As in git, the nearest `.gitignore` that names it decides. */
  excludes(path: string, isDirectory: boolean): boolean {
    const name = posix.basename(path);
    // .gitignore files are left out, so the server does not apply their rules a second time.
    if (name === GITIGNORE || NEVER.some((pattern) => pattern.test(name))) return true;
    if (this.environments.has(path)) return true;
    for (const directory of ['', ...parentsOf(path)].reverse()) {
      const rules = this.rules.get(directory);
      const relative = directory ? path.slice(directory.length + 1) : path;
      const verdict = rules && testAlone(rules, relative, isDirectory);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }
}

/** The library also tests a path's parents, which a nearer `.gitignore` may have brought back. */
function testAlone(rules: Ignore, path: string, isDirectory: boolean): ReturnType<Ignore['test']> {
  const parents = parentsOf(path).map((parent) => `${parent}/`);
  const parent = parents.at(-1);
  const withParents =
    parent && rules.ignores(parent)
      ? ignore({ ignorecase: false, allowRelativePaths: true })
          .add(rules)
          .add(parents.map((each) => `!/${each.replace(/[\\*?[]/g, '\\$&')}`))
      : rules;
  return withParents.test(isDirectory ? `${path}/` : path);
}
