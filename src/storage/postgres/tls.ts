import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { checkServerIdentity, type ConnectionOptions, type PeerCertificate } from 'node:tls';

/** libpq's TLS parameters. pg reads them differently, so it must not see them. */
const TLS_PARAMETER = /^(ssl|sslmode|sslrootcert|sslcrl|sslcert|sslkey|sslpassword)=/;
const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** node-postgres's own mode, which is `require` with no check even where there is a root certificate. */
const NO_VERIFY = 'no-verify';
const MODE_BY_SSL: Readonly<Record<string, string>> = {
  true: 'require',
  1: 'require',
  false: 'disable',
  0: 'disable',
};

/** What pg's `ssl` option takes. `false` is a connection without TLS. */
export type Encryption = ConnectionOptions | false;

export function splitTlsParameters(url: string): { rest: string; parameters: URLSearchParams } {
  const [, start = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const pairs = query.split('&');
  const others = pairs.filter((pair) => !TLS_PARAMETER.test(pair)).join('&');
  return { rest: others ? `${start}?${others}` : start, parameters: new URLSearchParams(query) };
}

/** The ways to connect that libpq would try, in its order. A Unix socket never uses TLS. */
export function encryptionsToTry(host: string, parameters: URLSearchParams): Encryption[] {
  const mode = modeOf(parameters);
  if (mode === 'disable' || host.startsWith('/')) return [false];
  const tls = { ...clientCertificate(parameters), ...serverCheck(mode, parameters) };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}

function parameter(parameters: URLSearchParams, name: string): string | undefined {
  return parameters.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
}

function modeOf(parameters: URLSearchParams): string {
  const ssl = parameters.get('ssl') ?? '';
  const trustsSystem = parameter(parameters, 'sslrootcert') === 'system';
  const isDirect = parameter(parameters, 'sslnegotiation') === 'direct';
  const mode =
    parameters.get('sslmode') ||
    (MODE_BY_SSL[ssl] ?? ssl) ||
    process.env.PGSSLMODE ||
    (trustsSystem || isDirect ? 'verify-full' : 'prefer');
  if (!MODES.includes(mode) && mode !== NO_VERIFY) {
    throw new Error(`sslmode "${mode}" is not one of ${MODES.join(', ')}`);
  }
  if (trustsSystem && mode !== 'verify-full') {
    throw new Error('sslrootcert=system needs sslmode=verify-full');
  }
  return mode;
}

/** The file that the parameter names, or else libpq's default one. */
function readOptional(path: string | undefined, defaultName: string): Buffer | undefined {
  const file = path ?? join(process.env.HOME ?? homedir(), '.postgresql', defaultName);
  return existsSync(file) ? readFileSync(file) : undefined;
}

function clientCertificate(parameters: URLSearchParams): ConnectionOptions {
  const cert = readOptional(parameter(parameters, 'sslcert'), 'postgresql.crt');
  if (!cert) return {};
  const key = readOptional(parameter(parameters, 'sslkey'), 'postgresql.key');
  if (!key) throw new Error('the client certificate has no key file, which sslkey names');
  return { cert, key, passphrase: parameters.get('sslpassword') ?? undefined };
}

function serverCheck(mode: string, parameters: URLSearchParams): ConnectionOptions {
  const root = parameter(parameters, 'sslrootcert');
  if (mode === NO_VERIFY) return { rejectUnauthorized: false };
  if (root === 'system') return { rejectUnauthorized: true };
  const ca = readOptional(root, 'root.crt');
  if (ca) {
    return {
      ca,
      crl: readOptional(parameter(parameters, 'sslcrl'), 'root.crl'),
      rejectUnauthorized: true,
      checkServerIdentity: mode === 'verify-full' ? checkHost : () => undefined,
    };
  }
  if (!mode.startsWith('verify-')) return { rejectUnauthorized: false };
  if (root) throw new Error(`the root certificate ${root} does not exist`);
  // libpq gives up here. The public authorities sign for anyone, so the name is checked too.
  return { rejectUnauthorized: true };
}

/** Unlike Node, libpq looks for an address in the common name of a certificate that lists none. */
function checkHost(host: string, certificate: PeerCertificate): Error | undefined {
  const listsAddresses = certificate.subjectaltname?.includes('IP Address:');
  if (isIP(host) && !listsAddresses && certificate.subject.CN === host) return undefined;
  return checkServerIdentity(host, certificate);
}
