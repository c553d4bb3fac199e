import { NotificationRelay } from './notification-relay';

function listen() {
  const heard: any[] = [];
  const hear = (notification: unknown) => heard.push(notification);
  return { heard, relay: new NotificationRelay({ reportProgress: hear, log: hear }, 7) };
}

it('passes on only what is well formed and belongs to the call', () => {
  const { heard, relay } = listen();
  relay.relay('notifications/progress', { progressToken: 7, progress: 1, total: 2, x: 1 }, 50);
  relay.relay('notifications/progress', { progressToken: 6, progress: 1 }, 50);
  relay.relay('notifications/progress', { progressToken: 7, progress: 'half' }, 50);
  relay.relay('notifications/message', { level: 'info', data: 'hello' }, 50);
  relay.relay('notifications/message', { level: 'loud', data: 'hello' }, 50);
  relay.relay('notifications/tools/list_changed', undefined, 50);
  relay.finish();
  expect(heard).toEqual([
    { progress: 1, total: 2 },
    { level: 'info', data: 'hello' },
  ]);
});

it('thins a flood, yet delivers the last progress and owns up to lost logs', () => {
  const { heard, relay } = listen();
  for (let progress = 1; progress <= 10_000; progress++) {
    relay.relay('notifications/progress', { progressToken: 7, progress }, 50);
  }
  relay.relay('notifications/message', { level: 'info', data: 'huge' }, 2_000_000);
  relay.finish();
  expect(heard.length).toBeLessThan(5000);
  expect(heard.slice(-2)).toMatchObject([
    { progress: 10_000 },
    { level: 'warning', data: expect.stringContaining('dropped: 1.') },
  ]);
});
