import { EventEmitter, once } from 'node:events';
import { decode, encode } from 'dns-packet';
import { NameServer } from './name-server';

jest.mock('node:dns/promises', () => ({
  lookup: async () => [{ address: '11.22.33.1' }],
  resolveMx: async () =>
    Array.from({ length: 3000 }, (_, priority) => ({ priority, exchange: `m${priority}.example` })),
}));

it('looks up only the first hosts of a huge answer', async () => {
  const policy = { mayLookUp: () => true, mayShow: jest.fn(() => true), hasProxy: false };
  const socket = Object.assign(new EventEmitter(), { send: (bytes) => socket.emit('sent', bytes) });
  new NameServer(policy, () => undefined).serve(socket as any);
  socket.emit(
    'message',
    encode({ type: 'query', questions: [{ type: 'MX', name: 'a.example' }] }),
    {},
  );
  const [bytes] = await once(socket, 'sent');
  expect(decode(bytes).answers).toHaveLength(32);
  expect(policy.mayShow).toHaveBeenCalledTimes(32);
});
