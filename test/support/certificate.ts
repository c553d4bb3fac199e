import { execFileSync } from 'node:child_process';

// Tests change their own variables, PATH among them.
const env = { ...process.env };

/** A self-signed certificate for localhost and 127.0.0.1 and its key, as a TLS server takes them. */
export function selfSigned() {
  const request = [
    'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -keyout -',
    '-addext subjectAltName=DNS:localhost,IP:127.0.0.1',
    '-addext basicConstraints=critical,CA:FALSE',
  ].flatMap((words) => words.split(' '));
  const pem = execFileSync('openssl', request, { encoding: 'utf8', stdio: 'pipe', env });
  const at = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, at), cert: pem.slice(at) };
}
