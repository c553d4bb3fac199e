import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import { type IndexSettings, missingFrom } from './index-settings';
import { pipConfigFiles, pipSettings, pipVariables } from './pip-config';
import { asksForBuilds, uvConfigFiles, uvSettings, uvVariables } from './uv-config';

// Installers get only these: not the server's secrets, nor what would change the kind of install.
const SHARED_VARIABLES =
  /^(PATH|HOME|LD_LIBRARY_PATH|NETRC|XDG_\w+|SSL_\w+|(HTTPS?|ALL|NO)_PROXY|PYENV_\w+)$/i;
const UV_VARIABLES = new RegExp(
  '^UV_((DEFAULT_|EXTRA_)?INDEX\\w*|FIND_LINKS|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|HTTP_\\w+|' +
    'OFFLINE|KEYRING_PROVIDER|CONFIG_FILE|NO_CONFIG|EXCLUDE_NEWER|CONCURRENT_\\w+)$',
);
/** pip trusts the system's authorities, while uv by default trusts only those built into it. */
const SYSTEM_CA_FILES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

/** How pip and uv are to reach the package index. */
export interface InstallerSettings {
  readonly uvEnv: Environment;
  readonly uvOptions: readonly string[];
  readonly pipEnv: Environment;
}

/** Each installer keeps its own settings, and takes the other's where it has none. */
export async function readInstallerSettings(
  env: Environment,
  pythonRoots: readonly string[],
): Promise<InstallerSettings> {
  const home = env.HOME || homedir();
  const prefixes = env.VIRTUAL_ENV ? [...pythonRoots, env.VIRTUAL_ENV] : [...pythonRoots];
  const pip = anchor(pipSettings(await readAll(pipConfigFiles(env, home, prefixes)), env), home);
  const uv = anchor(uvSettings(await readUvFiles(env, home), env), home);
  const forUv = missingFrom(uv, pip);
  const systemCaFile = env.SSL_CERT_DIR ? undefined : SYSTEM_CA_FILES.find(existsSync);

  return {
    uvEnv: {
      ...pick(env, SHARED_VARIABLES),
      ...pick(env, UV_VARIABLES),
      ...pick({ UV_CONFIG_FILE: env.UV_CONFIG_FILE && resolve(env.UV_CONFIG_FILE) }),
      ...pick(uvVariables({ ...forUv, caFile: uv.caFile ?? pip.caFile ?? systemCaFile })),
    },
    uvOptions: forUv.noIndex ? ['--no-index'] : [],
    pipEnv: {
      ...pick(env, SHARED_VARIABLES),
      ...pick(pipVariables(pip)),
      ...pick(pipVariables(missingFrom(pip, uv))),
      // Its files may also say `user` or `require-virtualenv`, which have no place here.
      PIP_CONFIG_FILE: '/dev/null',
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
    },
  };
}

/** Makes paths absolute, as installers run elsewhere, and drops what only pip would forgive. */
function anchor(settings: IndexSettings, home: string): IndexSettings {
  const path = (text: string): string => resolve(text.replace(/^~(?=\/|$)/, () => home));
  const url = (text: string): string =>
    /^\w+:\/\/|^file:/.test(text) ? text : pathToFileURL(path(text)).href;
  const { findLinks, caFile, clientCertificate, proxy } = settings;
  return {
    ...settings,
    findLinks: findLinks?.map(url).filter(mayExist),
    caFile: caFile && path(caFile),
    clientCertificate: clientCertificate && path(clientCertificate),
    proxy: proxy && (proxy.includes('://') ? proxy : `http://${proxy}`),
  };
}

function mayExist(url: string): boolean {
  try {
    return !url.startsWith('file:') || existsSync(fileURLToPath(url));
  } catch {
    return false;
  }
}

async function readUvFiles(env: Environment, home: string): Promise<string[]> {
  const files = uvConfigFiles(env, home);
  const texts = await readAll(files);
  const unsafe = files[texts.findIndex(asksForBuilds)];
  if (unsafe === undefined) return texts;
  throw new SandboxUnavailableError(
    `${unsafe} sets no-binary, so uv would run a package's build outside the sandbox. ` +
      'Remove that setting, or give the server another file in UV_CONFIG_FILE.',
  );
}

function readAll(files: readonly string[]): Promise<string[]> {
  return Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
}

/** The variables that have a value and whose names match. */
function pick(env: Environment, names = /./): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value && names.test(name)),
  );
}
