import { describeExit } from './supervised-guest';

it.each([
  ['exit 0', 0, null, 'exited with status 0'],
  ['exit 139', 0, null, 'exited with status 139'],
  ['signal 6', 0, null, 'was ended by SIGABRT'],
  ['signal 40', 0, null, 'was ended by signal 40'],
  ['stopped', 0, null, 'was stopped by the server'],
  [
    'memory',
    0,
    null,
    'was ended for using more memory than a worker may (MCP_BOX_WORKER_MEMORY=1 GiB)',
  ],
  ['', 137, null, 'was ended by SIGKILL'],
  ['', null, 'SIGTERM', 'was ended by SIGTERM'],
  ['nonsense', 1, null, 'lost its supervisor, which exited with status 1'],
])('describes the report %j with status %s and signal %s', (report, code, signal, text) => {
  expect(
    describeExit(
      { report, code, signal },
      { bytes: 2 ** 30, quoted: 'MCP_BOX_WORKER_MEMORY=1 GiB' },
    ),
  ).toBe(text);
});
