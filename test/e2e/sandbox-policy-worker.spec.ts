import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { processesNaming, startPython } from './sandbox-python';

let box, run;
beforeAll(async () => ({ box, run } = await startPython()));
afterAll(() => box.stop());

it('gives variables to the tool and its children, but not to what starts it', async () => {
  const env = { TEXT: `é "=\n${box.pid}-marker`, TZ: 'XYZ-5', LD_PRELOAD: '/data/none.so' };
  await box.setPolicy('python', { env });
  const [own, child, zone, supervisor] = await run(`
    child = subprocess.check_output(["printenv", "TEXT"], text=True)
    result = [os.environ["TEXT"], child, time.tzname[0], open("/proc/1/environ").read()]
  `);
  expect([own, child, zone]).toEqual([env.TEXT, `${env.TEXT}\n`, 'XYZ']);
  expect(supervisor).not.toMatch(/marker|LD_PRELOAD/);
  expect(processesNaming(`${box.pid}-marker`)).toEqual([]);
});

it("holds a worker to the policy's memory", async () => {
  const allocate = 'result = len(bytes(200 << 20))';
  expect(await run(allocate)).toBe(200 << 20);
  await box.setPolicy('python', { memory: '100MiB' });
  await expect(run(allocate)).rejects.toThrow('MemoryError');
  const hog = `[sys.executable, "-c", "import time; a = b'x' * (60 << 20); time.sleep(20)"]`;
  await expect(run(`subprocess.Popen(${hog}); subprocess.run(${hog})`)).rejects.toThrow(
    "the policy's memory, 100 MiB",
  );
});

it('keeps /data across versions and restarts, for one upload, and loads no code from it', async () => {
  await run(`
    open("note", "w").write(os.getcwd())
    for name in ("json.py", "sitecustomize.py", "mine.py"): open(name, "w").write("raise SystemExit(9)")
    os.chmod("/data", 0)
  `);
  await box.setPolicy('python', {});
  await box.mustAdd('other', 'import os\n@mcp.tool\ndef other() -> int: return len(os.listdir())');
  await box.restart();
  const client = await box.connect('http-session', { key: box.adminKey });
  const call = (name, code) => client.callTool({ name, arguments: code && { code } });
  run = async (code) => textOf(await call('python', code));

  expect(await run('result = open("/data/note").read()')).toBe('"/data"');
  expect(await run('import mine')).toContain('ModuleNotFoundError');
  expect(textOf(await call('other'))).toBe('0');
  const disks = join(box.home, 'data', 'disks');
  const notes = readdirSync(disks).map((id) => join(disks, id, 'note'));
  expect(notes.filter(existsSync).map((path) => readFileSync(path, 'utf8'))).toEqual(['/data']);
});

it('refuses calls while /data is too large, until the limit is raised', async () => {
  await box.setPolicy('python', { disk: '1MiB' });
  expect(await run('result = open("large", "wb").write(os.urandom(2 << 20))')).toBe('2097152');
  await eventually(async () =>
    expect(await run('result = 1')).toMatch(/"python" holds .* \(the policy's disk, 1 MiB\)/),
  );
  await box.setPolicy('python', { disk: '3MiB' });
  expect(await run('result = os.path.getsize("large")')).toBe('2097152');
});

it('ends a worker that goes on writing past the limit after its call', async () => {
  await run(`
    import threading, time
    def fill():
        while True:
            open("endless", "ab").write(os.urandom(1 << 16))
            time.sleep(0.02)
    threading.Thread(target=fill).start()
  `);
  await eventually(
    () => expect(box.output()).toContain('still growing, so its workers are being stopped'),
    60_000,
  );
});
