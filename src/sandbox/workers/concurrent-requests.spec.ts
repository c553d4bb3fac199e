import { PassThrough } from 'node:stream';
import { GuestError, NotStartedError } from '../sandbox.errors';
import { AsyncTools } from './async-tools';
import { ConcurrentRequests } from './concurrent-requests';

it.each([
  ['goes elsewhere once all that the guest wrote has been read', 'read', NotStartedError],
  ['fails where a broken write may have hidden its start', 'write', GuestError],
])('a call that was not heard to start %s', (_, syscall, expected) => {
  const channel = new PassThrough().on('error', () => undefined);
  const worker: any = { guest: { channel }, output: { expect() {}, flush() {} } };
  const requests = new ConcurrentRequests(worker, { asyncTools: new AsyncTools() });
  const reject = jest.fn();
  requests.send({ id: 1, resolve() {}, reject() {} }, 'tools/call', {});
  requests.send({ id: 2, resolve() {}, reject }, 'tools/call', {});

  channel.destroy(Object.assign(new Error('broken'), { syscall }));
  requests.onChannelClosed();
  requests.rejectAll(new GuestError('It crashed.'));
  expect(reject.mock.calls[0][0].constructor).toBe(expected);
});
