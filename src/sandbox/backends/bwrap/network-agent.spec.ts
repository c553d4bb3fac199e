import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { realTools } from '../../../../test/support/environments';
import { NetworkAgent } from './network-agent';

it("opens no socket until it is in the sandbox's network", async () => {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { python } = await realTools();
  const agent = await NetworkAgent.start(process.pid, {
    python,
    guest: join(__dirname, '../../guest'),
  });
  try {
    const { port } = server.address() as AddressInfo;
    await expect(agent.ask('connect', '127.0.0.1', port)).rejects.toThrow("not in the sandbox's");
  } finally {
    agent.stop();
    server.close();
  }
});
