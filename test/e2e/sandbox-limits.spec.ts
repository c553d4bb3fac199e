import { startPython } from './sandbox-python';

describe('with small limits', () => {
  let box, run;
  beforeAll(async () => {
    ({ box, run } = await startPython({
      MCP_BOX_WORKER_MEMORY: '192MiB',
      MCP_BOX_WORKER_PROCESSES: '8',
      MCP_BOX_WORKER_TMP: '4MiB',
    }));
  });
  afterAll(() => box.stop());

  const forkSleepers = (count, body) => `
    import signal
    children = []
    try:
        for _ in range(${count}):
            if (pid := os.fork()) == 0:
                ${body}; time.sleep(30); os._exit(0)
            children.append(pid)
    except BlockingIOError:
        pass
    time.sleep(1.5)
    for pid in children:
        os.kill(pid, signal.SIGKILL); os.waitpid(pid, 0)
    result = len(children)`;

  it('refuses one process too much memory', async () => {
    await expect(run('b"x" * (200 << 20)')).rejects.toThrow('MemoryError');
    expect(await run('result = len(b"x" * (100 << 20))')).toBe(100 << 20);
  });

  it('ends a worker whose processes use too much together', async () => {
    const code = `${forkSleepers(4, 'held = b"x" * (80 << 20)')}\n    time.sleep(20)`;
    await expect(run(code)).rejects.toThrow('MCP_BOX_WORKER_MEMORY=192 MiB');
  });

  it('counts shared mappings', async () => {
    const code = `
      import mmap
      shared = mmap.mmap(-1, 256 << 20)
      for _ in range(256): shared.write(b"x" * (1 << 20))
      time.sleep(20)`;
    await expect(run(code)).rejects.toThrow('MCP_BOX_WORKER_MEMORY');
  });

  it('counts once what forks share', async () => {
    expect(await run(`\n    held = b"x" * (80 << 20)${forkSleepers(4, 'pass')}`)).toBe(4);
  });

  it('gives each worker its own process limit', async () => {
    const code = forkSleepers(20, 'pass');
    expect(await Promise.all([run(code), run(code)])).toEqual([7, 7]);
  });

  it('lets no limit be raised', async () => {
    const code = 'import resource; resource.setrlimit(resource.RLIMIT_NPROC, (99, 99))';
    await expect(run(code)).rejects.toThrow('not allowed');
  });

  it.each(['/tmp', '/dev/shm'])('bounds %s', async (directory) => {
    const write = (mebibytes) => `
      import tempfile
      with tempfile.TemporaryFile(dir="${directory}") as file:
          result = file.write(b"x" * (${mebibytes} << 20))`;
    expect(await run(write(3))).toBe(3 << 20);
    await expect(run(write(5))).rejects.toThrow('No space left');
  });
});

it('runs pandas beside 48 threads under the default limits', async () => {
  const { box, run } = await startPython({}, ['pandas']);
  try {
    const total = await run(`
      import numpy, pandas
      from concurrent.futures import ThreadPoolExecutor
      together = threading.Barrier(48)
      def total(_):
          together.wait(30)
          return int(pandas.DataFrame(numpy.ones((100, 100))).sum().sum())
      product = numpy.ones((500, 500)) @ numpy.ones((500, 500))
      with ThreadPoolExecutor(48) as pool:
          result = sum(pool.map(total, range(48))) + product[0, 0]
    `);
    expect(total).toBe(480_500);
  } finally {
    await box.stop();
  }
});
