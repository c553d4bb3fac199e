import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { MAIN, tempDirectory } from './box';
import { selfSigned } from './certificate';

/** Nothing leads out of the namespace, so its "public" addresses are nobody else's. */
const SET_UP = `
ip link set lo up
for range in 11.22.33.0/24 10.9.0.0/24 2a00:1122::/64; do ip route add local $range dev lo; done
ip route add 11.22.34.0/24 dev lo # These never answer.
mount --bind "$2/resolv.conf" /etc/resolv.conf
exec "${process.execPath}" "$@"`;

/**
 * A network namespace with the hosts of network-hosts.mjs. `executable` runs the Box in there, and the
 * Box's two ports are relayed to ours.
 */
export async function startNetwork(mcpPort: number) {
  const directory = tempDirectory();
  const ports = [mcpPort, mcpPort + 1];
  const { key, cert } = selfSigned('DNS:web.example,DNS:outside.example', 'web.example');
  const [pemFile, executable] = [join(directory, 'tls.pem'), join(directory, 'mcp-box')];
  writeFileSync(pemFile, key + cert);
  writeFileSync(join(directory, 'resolv.conf'), 'nameserver 127.0.0.1\n');

  const args = [join(__dirname, 'network-hosts.mjs'), directory, ...ports.map(String)];
  const hosts = spawn('unshare', ['--net', '--mount', 'sh', '-ec', SET_UP, 'sh', ...args], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const seen: string[] = [];
  const lines = createInterface(hosts.stdout).on('line', (line) => seen.push(line));
  const closed = once(hosts, 'close');
  await Promise.race([once(lines, 'line'), closed]);
  if (seen[0] !== 'ready') throw new Error('The test network did not start.');

  const enter = `nsenter --target ${hosts.pid} --net --mount --wd`;
  writeFileSync(executable, `#!/bin/sh\nexec ${enter} "${process.execPath}" "${MAIN}" "$@"\n`, {
    mode: 0o755,
  });
  const relays = ports.map((port) =>
    createServer((client) => {
      const box = connect(join(directory, String(port)));
      client.on('error', () => box.destroy()).pipe(box);
      box.on('error', () => client.destroy()).pipe(client);
    }).listen(port, '127.0.0.1'),
  );
  return {
    executable,
    pemFile,
    seen,
    async stop() {
      for (const relay of relays) relay.close();
      hosts.stdin.end();
      await closed;
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
