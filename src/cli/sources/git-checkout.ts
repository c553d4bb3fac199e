import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { errorCode } from '../../common/disk';
import {
  formatGitAddress,
  type GitAddress,
  withoutLogin,
} from '../../tools/sources/project/archive/git-address';

/** Git hooks set these variables, which would point every command at the hook's own repository. */
const REPOSITORY_VARIABLE =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|QUARANTINE_PATH|NAMESPACE|PREFIX)$/;

/** Checks a ref out into an empty directory, with the user's own git and logins. Returns the commit. */
export async function checkOut(address: GitAddress, directory: string): Promise<string> {
  const { url, ref = 'HEAD', subdirectory = '.' } = address;
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)),
  );
  const git = async (...args: string[]): Promise<string> => {
    const settings = ['-c', 'core.autocrlf=false', '--literal-pathspecs'];
    const { stdout } = await promisify(execFile)('git', [...settings, ...args], {
      cwd: directory,
      env,
    });
    return stdout.trim();
  };
  const fetchRef = async (): Promise<string> => {
    try {
      await git('fetch', '--quiet', '--depth=1', '--no-tags', 'origin', ref);
      return 'FETCH_HEAD';
    } catch (error) {
      if (!/^[\da-f]{4,64}$/i.test(ref)) throw error;
      // Servers never fetch by an abbreviated commit hash, and some refuse a full one too.
      await git('fetch', '--quiet', '--tags', 'origin');
      return git('rev-parse', '--quiet', '--verify', `${ref}^{commit}`).catch(() => {
        throw error;
      });
    }
  };

  try {
    await git('init', '--quiet');
    await git('remote', 'add', '--', 'origin', url);
    await git('checkout', '--quiet', '--detach', await fetchRef());
    if (await git('ls-files', '.gitmodules'))
      await git('submodule', 'update', '--quiet', '--init', '--recursive', '--', subdirectory);
    return await git('rev-parse', 'HEAD');
  } catch (error) {
    const said = (error as { stderr?: string }).stderr
      ?.trim()
      .replace(/\w+:\/\/\S+/g, withoutLogin);
    const reason = errorCode(error) === 'ENOENT' ? 'git is not installed.' : said;
    // eslint-disable-next-line preserve-caught-error -- its command line may hold a password
    throw new Error(`Could not fetch ${formatGitAddress(address)}: ${reason}`);
  }
}
