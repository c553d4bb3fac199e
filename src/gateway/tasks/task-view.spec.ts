import type { StoredCall } from '../../storage/calls/stored-calls.repository';
import { taskOf } from './task-view';

const at = (seconds: number) => new Date(seconds * 1000).toISOString();
const viewOf = (fields: Partial<StoredCall>) =>
  taskOf({ id: 'c', created_at: at(0), updated_at: at(10), ...fields } as StoredCall, 60, 600_000);

it.each<[Partial<StoredCall>, string]>([
  [{ status: 'pending' }, 'working'],
  [{ status: 'running', questions: 0 }, 'working'],
  [{ status: 'running', questions: 1 }, 'input_required'],
  [{ status: 'running', questions: 1, cancel_requested: true }, 'cancelled'],
  [{ status: 'completed', result_bytes: 9, cancel_requested: true }, 'cancelled'],
  [{ status: 'completed', result_bytes: 9, questions: 1 }, 'completed'],
  [{ status: 'completed', result_bytes: 9, failure: '' }, 'failed'],
  [{ status: 'completed' }, 'failed'],
  [{ status: 'expired' }, 'failed'],
  [{ status: 'interrupted' }, 'failed'],
])('shows %j as %s', (fields, status) => expect(viewOf(fields).status).toBe(status));

it('counts the time to live from the creation, to a fixed time after the end', () => {
  expect(viewOf({ status: 'running' })).toMatchObject({ ttlMs: 660_000, pollIntervalMs: 5000 });
  expect(viewOf({ status: 'expired' }).ttlMs).toBe(70_000);
});
