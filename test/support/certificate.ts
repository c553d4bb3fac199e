import { execFileSync } from 'node:child_process';

// Tests change their own variables, PATH among them.
const env = { ...process.env };

/** A self-signed certificate and its key, as a TLS server takes them. */
export function selfSigned(names = 'DNS:localhost,IP:127.0.0.1', commonName = 'localhost') {
  const request = [
    `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=${commonName} -keyout -`,
    `-addext subjectAltName=${names}`,
    '-addext basicConstraints=critical,CA:FALSE',
  ].flatMap((words) => words.split(' '));
  const pem = execFileSync('openssl', request, { encoding: 'utf8', stdio: 'pipe', env });
  const at = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, at), cert: pem.slice(at) };
}
