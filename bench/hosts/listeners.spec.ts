import { once } from 'node:events';
import { connect } from 'node:net';
import { startListeners } from './listeners';

it('completes connections on answering ports, and leaves those to silent ports pending', async () => {
  const listeners = await startListeners(2);
  const open = (port: number) => connect(port, '127.0.0.1');
  const silent = listeners.silent.map(open);
  const answering = listeners.answering.map(open);
  await Promise.all(answering.map((socket) => once(socket, 'connect')));
  expect(silent.map((socket) => socket.connecting)).toEqual([true, true]);
  for (const socket of [...silent, ...answering]) socket.destroy();
  await listeners.close();
});
