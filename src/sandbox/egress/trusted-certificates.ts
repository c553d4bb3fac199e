import { existsSync, readFileSync } from 'node:fs';
import { attempt } from '../../common/attempt';
import type { Environment } from '../../config/settings';

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];
const COMBINED_BUNDLE = '/box/ca-certificates.crt';
/** Many clients bundle their own root certificates, and each has a different variable to override them. */
const VARIABLES = [
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'NODE_EXTRA_CA_CERTS',
  'HTTPLIB2_CA_CERTS',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface TrustedCertificates {
  readonly variables: Readonly<Record<string, string>>;
  /** By path in the sandbox. Empty where the machine's own bundle has them all. */
  readonly files: Readonly<Record<string, string>>;
}

/** The machine's certificate authorities, and those that the server was told to trust besides. */
export function trustedCertificates(env: Environment): TrustedCertificates {
  const system = SYSTEM_BUNDLES.find((path) => existsSync(path));
  const known = new Set(certificatesIn(system));
  const extra = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE]
    .flatMap(certificatesIn)
    .filter((certificate) => !known.has(certificate));
  const bundle = extra.length > 0 ? COMBINED_BUNDLE : system;
  return {
    variables: bundle ? Object.fromEntries(VARIABLES.map((name) => [name, bundle])) : {},
    files: extra.length > 0 ? { [COMBINED_BUNDLE]: [...known, ...extra, ''].join('\n') } : {},
  };
}

/** The same authorities, for a connection that the server itself makes. */
export function trustedAuthorities(env: Environment): string[] {
  const system = SYSTEM_BUNDLES.find((path) => existsSync(path));
  return [system, env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE].flatMap(certificatesIn);
}

/** Only the certificates, since the file may also hold a private key. */
function certificatesIn(path: string | undefined): string[] {
  return attempt(() => readFileSync(path ?? '', 'utf8'))?.match(CERTIFICATE) ?? [];
}
