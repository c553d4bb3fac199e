import { setImmediate } from 'node:timers/promises';
import { eventually } from '../support/eventually';
import { markedDaemon, processesNaming, startPython } from './sandbox-python';

describe.each(['bwrap', 'local'])('a %s worker', (mode) => {
  let box, run;
  beforeAll(async () => {
    const env = { SANDBOX_MODE: mode, MCP_BOX_CALL_TIMEOUT: '3', SERVER_MARKER: 'marker-value' };
    ({ box, run } = await startPython(env));
  });
  afterAll(() => box.stop());

  it('is announced with a warning only if it is no sandbox', () => {
    expect(box.output().includes('runs uploads with no sandbox')).toBe(mode === 'local');
  });

  it("gets none of the server's variables", async () => {
    expect(await run('result = str(os.environ)')).not.toMatch(/marker-value|MCP_BOX/);
  });

  it.each([
    ['os._exit(3)', 'exited with status 3'],
    ['os._exit(139)', 'exited with status 139'],
    ['os.kill(os.getpid(), 11)', 'was ended by SIGSEGV'],
    ['os.kill(os.getpid(), 9)', 'was ended by SIGKILL'],
    ['while True: pass', 'MCP_BOX_CALL_TIMEOUT'],
  ])('reports %s, and takes its processes with it', async (code, message) => {
    const daemon = markedDaemon();
    await run(daemon.start);
    expect(daemon.running()).toHaveLength(1);
    await expect(run(code)).rejects.toThrow(message);
    await eventually(() => expect(daemon.running()).toEqual([]));
  });

  it('ends with a killed server, even in the middle of a call', async () => {
    const daemon = markedDaemon();
    run(`${daemon.start}; time.sleep(100)`).catch(() => undefined);
    await eventually(() => expect(daemon.running()).toHaveLength(1));
    await box.kill();
    await eventually(() => expect(daemon.running()).toEqual([]));
  });
});

it('leaves no half-made sandbox when the server is killed', async () => {
  // The size appears in the command line of each of this server's sandboxes, and marks them.
  const size = 100_000_000 + process.pid;
  const { box, run } = await startPython({ MCP_BOX_WORKER_TMP: String(size) });
  const sandboxes = () => processesNaming(`tmp=${size}`);
  try {
    await run('pass');
    const settled = sandboxes().length;
    expect(settled).toBeGreaterThan(0);
    for (let call = 0; call < 8; call++) run('time.sleep(100)').catch(() => undefined);
    while (sandboxes().length <= settled + 1) await setImmediate();
    await box.kill();
    await eventually(() => expect(sandboxes()).toEqual([]));
  } finally {
    await box.stop();
  }
});
