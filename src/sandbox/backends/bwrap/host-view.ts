import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Paths } from '../../../config/settings';
import type { Mount } from './mounts';

const PROGRAM_DIRECTORIES = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec'];
const SYSTEM_PREFIXES = ['/', '/usr', '/usr/local'];
const SYSTEM_DATA = [
  '/usr/share',
  '/usr/local/share/ca-certificates',
  '/etc/alternatives',
  '/etc/ca-certificates',
  '/etc/crypto-policies',
  '/etc/fonts',
  '/etc/ld.so.cache',
  '/etc/localtime',
  '/etc/mime.types',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/cert.pem',
  '/etc/pki/tls/certs',
  '/etc/ssl/cert.pem',
  '/etc/ssl/certs',
  '/etc/ssl/openssl.cnf',
];
const CA_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

const programDirectories = (prefix: string): string[] =>
  PROGRAM_DIRECTORIES.map((name) => join(prefix, name));

const bind = (path: string): Mount => ({ kind: 'bind', path, source: realpathSync(path) });

/** The system's programs, libraries and certificates. */
export function systemMounts(): Mount[] {
  return [...SYSTEM_PREFIXES.flatMap(programDirectories), ...SYSTEM_DATA]
    .filter((path) => existsSync(path))
    .map((path) =>
      dirname(path) === '/' && lstatSync(path).isSymbolicLink()
        ? { kind: 'link', path, target: readlinkSync(path) }
        : bind(path),
    );
}

/** An interpreter's directories. Of a prefix that holds more than Python, only its programs. */
export function pythonMounts(roots: readonly string[]): Mount[] {
  const shared = [homedir(), join(homedir(), '.local'), '/opt'];
  return roots
    .filter((root) => !SYSTEM_PREFIXES.includes(root))
    .flatMap((root) => (shared.includes(root) ? programDirectories(root) : [root]))
    .filter((path) => existsSync(path))
    .map(bind);
}

/** Where the server keeps its code, settings and data, as real paths. */
export function serverDirectories(paths: Paths): string[] {
  const checkout = resolve(__dirname, '../../../..');
  const settingsDirectory = existsSync('.env') ? [process.cwd()] : [];
  const { config, logs, data, cache } = paths;
  return [checkout, ...settingsDirectory, dirname(config), config, logs, data, cache]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));
}

/** Points httpx and requests, which bring their own roots, at those that the machine trusts. */
export function certificateVariables(): Record<string, string> {
  const bundle = CA_BUNDLES.find((path) => existsSync(path));
  return bundle ? { SSL_CERT_FILE: bundle, REQUESTS_CA_BUNDLE: bundle } : {};
}
