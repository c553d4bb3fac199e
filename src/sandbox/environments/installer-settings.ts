import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stringify } from 'smol-toml';
import { attempt } from '../../common/attempt';
import type { Environment } from '../../config/settings';
import { type IndexSettings, withFallback } from './index-settings';
import { pipConfigFiles, pipSettings, pipVariables } from './pip-config';
import {
  combineUvConfigs,
  otherUvVariables,
  parseUvConfig,
  uvConfigFiles,
  uvIndexes,
  uvSettings,
  uvVariables,
} from './uv-config';

// Installers get only these: not the server's secrets, nor what would change the kind of install.
const SHARED_VARIABLES =
  /^(PATH|HOME|LD_LIBRARY_PATH|NETRC|XDG_\w+|SSL_\w+|(HTTPS?|ALL|NO)_PROXY|PYENV_\w+)$/i;
const UV_VARIABLES = /^UV_(INDEX_\w+_(USERNAME|PASSWORD)|HTTP_\w+|CONCURRENT_\w+)$/;
const PROXY_VARIABLES = /^(HTTPS?|ALL)_PROXY$/i;
/** pip trusts the system's authorities, while uv by default trusts only those built into it. */
const SYSTEM_CA_FILES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

/** How pip and uv are to reach the package index. */
export interface InstallerSettings {
  readonly uvEnv: Environment;
  /** The only uv.toml that uv is to read. It may hold credentials. */
  readonly uvToml: string;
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
  const pipFiles = await Promise.all(pipConfigFiles(env, home, prefixes).map(readIfThere));
  const uvFiles = uvConfigFiles(env, home).map(async (file) =>
    parseUvConfig(await readIfThere(file), file),
  );
  const uvConfig = combineUvConfigs(await Promise.all(uvFiles));
  const pip = anchor(pipSettings(pipFiles, env), home);
  const uv = anchor(uvSettings(uvConfig, env), home);

  const shared = { ...pick(env, SHARED_VARIABLES), ...pick(otherUvVariables(uvConfig, env)) };
  const hasProxy = Object.keys(shared).some((name) => PROXY_VARIABLES.test(name));
  const systemCaFile = env.SSL_CERT_DIR ? undefined : SYSTEM_CA_FILES.find(existsSync);
  const { index, 'index-url': main, 'extra-index-url': extra, ...rest } = uvConfig;
  const indexes = uvIndexes(uvConfig);
  // Variables override uv.toml, so pip's indexes must not be passed as variables if the file has its own.
  const forUv = withFallback(anchor(uvSettings(rest, env), home), {
    ...pip,
    index: indexes.some((entry) => entry.default) ? undefined : pip.index,
    extraIndexes: uv.extraIndexes ? undefined : pip.extraIndexes,
    noIndex: pip.noIndex && indexes.every(({ explicit }) => explicit),
    proxy: hasProxy ? undefined : pip.proxy,
    caFile: pip.caFile ?? systemCaFile,
  });

  return {
    uvEnv: { ...shared, ...pick(env, UV_VARIABLES), ...pick(uvVariables(forUv)) },
    // No variable can carry the options of an index.
    uvToml: stringify({ index: indexes }),
    uvOptions: forUv.noIndex ? ['--no-index'] : [],
    pipEnv: {
      ...shared,
      ...pick(pipVariables(withFallback(pip, uv))),
      // Its files may also say `user` or `require-virtualenv`, which have no place here.
      PIP_CONFIG_FILE: '/dev/null',
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
    },
  };
}

/**
 * Makes paths absolute, since installers run in another directory. Drops missing find-links paths,
 * which only pip tolerates.
 */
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
  return !url.startsWith('file:') || attempt(() => existsSync(fileURLToPath(url))) === true;
}

function readIfThere(file: string): Promise<string> {
  return readFile(file, 'utf8').catch(() => '');
}

/** The variables that have a value and whose names match. */
function pick(env: Environment, names = /./): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value && names.test(name)),
  );
}
