import { spawn } from 'node:child_process';
import { once } from 'node:events';

// Once a listener's queue is full, Linux drops further attempts without a word.
const LISTENERS = `
import socket, sys
held, ports = [], []
for _ in range(int(sys.argv[1])):
    server = socket.create_server(("127.0.0.1", 0), backlog=0)
    held += [server, socket.create_connection(server.getsockname())]
    ports.append(server.getsockname()[1])
print(ports, flush=True)
sys.stdin.read()
`;

/** Loopback ports that neither accept nor refuse, like a host that is switched off. */
export async function startSilentPorts(count: number) {
  const child = spawn('python3', ['-c', LISTENERS, String(count)]);
  const [line] = await once(child.stdout, 'data');
  return {
    ports: JSON.parse(String(line)) as number[],
    async stop() {
      child.stdin.end();
      await once(child, 'close');
    },
  };
}
