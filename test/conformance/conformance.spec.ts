import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { type Box, startBox } from '../support/box';
import { nodeForSuite, runSuite } from './suite';

const FIXTURES = readdirSync(__dirname).filter((file) => file.endsWith('.py'));

// The suite gives some replies half a second, which a busy machine can miss.
jest.retryTimes(1, { logErrorsBeforeRetry: true });

let box: Box;
let node: string;

beforeAll(async () => {
  node = nodeForSuite();
  box = await startBox();
  await Promise.all(
    FIXTURES.map((file) =>
      box.mustAdd(basename(file, '.py'), readFileSync(join(__dirname, file), 'utf8')),
    ),
  );
  await box.setPolicy('tasks', { background: true });
  await box.setPolicy('tasks_only', { background: 'task' });
  // A library takes longer than that to start, so each upload gets its worker first.
  const client = await box.connect();
  const tasks = new TasksClientExtension();
  await box.connect('http-2026', { extensions: [tasks] });
  const warm = await tasks.callTool({ name: 'failing_job' });
  await Promise.all([
    warm.kind === 'task' && tasks.waitFor(warm.task.taskId),
    client.callTool({ name: 'slow_compute', arguments: { seconds: 0 } }),
    client.readResource({ uri: 'test://static-text' }),
    client.callTool({ name: 'test_simple_text' }),
    client.callTool({ name: 'test_missing_capability' }),
    client.callTool({ name: 'test_input_required_result_sampling' }),
  ]);
});
afterAll(() => box?.stop());

it.each(['2025-11-25', '2026-07-28'])('meets the requirements of %s', async (revision) => {
  const { status, output } = await runSuite(node, [
    ...['--url', `http://127.0.0.1:${box.mcpPort}/mcp`],
    ...['--requirements', revision],
    ...['--expected-failures', join(__dirname, `expected-failures-${revision}.yml`)],
  ]);
  if (status !== 0) throw new Error(`The suite ended with ${status}:\n${output}`);
  expect(output).toMatch(/Total: [1-9]\d+ passed/);
  // The suite runs an extension's scenarios, but its status does not count them.
  expect(output.match(/tasks-[\w-]+: \d+ passed, [1-9].*/g)).toBeNull();
  expect(/tasks-lifecycle: [1-9]/.test(output)).toBe(revision === '2026-07-28');
});
