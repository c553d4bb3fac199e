import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { selfSigned } from './certificate';

export interface Package {
  name: string;
  version?: string;
  requires?: string[];
  /** Its `Requires-Python`. */
  python?: string;
  files?: Record<string, string>;
  /** Publishes a source archive in place of a wheel. */
  source?: boolean;
}

// Tests change their own variables, PATH among them.
const python = execFileSync('python3', [
  '-c',
  'import sys; print(sys.executable, end="")',
]).toString();

const BUILD = `
import json, sys, zipfile
for path, files in json.load(sys.stdin):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, text)
`;

function sourceOf({ name, version = '1.0', files = {} }: Package) {
  const stem = `${name}-${version}`;
  const entries = Object.entries(files).map(([path, text]) => [`${stem}/${path}`, text]);
  return [`${stem}.zip`, Object.fromEntries(entries)] as const;
}

/** A wheel's name and files. */
export function wheelOf({ name, version = '1.0', requires = [], python, files }: Package) {
  const stem = `${name}-${version}`;
  const metadata = ['Metadata-Version: 2.1', `Name: ${name}`, `Version: ${version}`];
  const content = {
    ...(files ?? { [`${name}.py`]: `VERSION = "${version}"\n` }),
    [`${stem}.dist-info/METADATA`]: [
      ...metadata,
      ...(python ? [`Requires-Python: ${python}`] : []),
      ...requires.map((r) => `Requires-Dist: ${r}`),
      ...requires
        .flatMap((r) => /extra == "(\w+)"/.exec(r)?.[1] ?? [])
        .map((extra) => `Provides-Extra: ${extra}`),
      '',
    ].join('\n'),
    [`${stem}.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${stem}.dist-info/RECORD`]: '',
  };
  content[`${stem}.dist-info/RECORD`] = Object.keys(content)
    .map((file) => `${file},,\n`)
    .join('');
  return [`${stem}-py3-none-any.whl`, content] as const;
}

/** A package index on loopback, which also acts as an HTTP proxy to itself. */
export async function startPackageIndex(options: { login?: string; tls?: boolean } = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'package-index-'));
  const certificate = join(directory, 'certificate.pem');
  const requests: string[] = [];
  const held = new Map<string, Promise<void>>();

  const answer: http.RequestListener = async (request, response) => {
    requests.push(request.url!);
    const [, kind, name = ''] = new URL(request.url!, 'http://localhost').pathname.split('/');
    await held.get(name);
    const files = readdirSync(directory);
    const links = files.filter((file) => file.startsWith(`${name.replaceAll('-', '_')}-`));
    if (options.login && request.headers.authorization !== `Basic ${btoa(options.login)}`) {
      response.writeHead(401).end();
    } else if (kind === 'files' && files.includes(name)) {
      response.end(readFileSync(join(directory, name)));
    } else if (kind === 'simple' && links.length > 0) {
      response.setHeader('Content-Type', 'text/html');
      response.end(links.map((file) => `<a href="/files/${file}">${file}</a>`).join('\n'));
    } else {
      response.writeHead(404).end();
    }
  };
  const tls = options.tls && selfSigned();
  if (tls) writeFileSync(certificate, tls.cert);
  const server = tls ? https.createServer(tls, answer) : http.createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    host,
    url: `${options.tls ? 'https' : 'http'}://${host}/simple`,
    /** Holds the published files, and so serves as `find-links`. */
    directory,
    certificate,
    requests,
    /** Requests for this package or file wait until the returned function is called. */
    hold(name: string) {
      let release!: () => void;
      held.set(name, new Promise((resolve) => (release = resolve)));
      return release;
    },
    publish(...packages: Package[]) {
      const archives = packages.map((each) => (each.source ? sourceOf(each) : wheelOf(each)));
      execFileSync(python, ['-IS', '-c', BUILD], {
        cwd: directory,
        input: JSON.stringify(archives),
      });
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export type PackageIndex = Awaited<ReturnType<typeof startPackageIndex>>;
