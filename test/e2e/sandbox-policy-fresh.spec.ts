import { startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { addPython, markedDaemon } from './sandbox-python';

let box, run, client;
beforeAll(async () => {
  ({ box, run } = await addPython(await startBox(), []));
  await box.setPolicy('python', { isolation: 'fresh', workers: 1 });
  client = await box.connect('http-session', { key: box.adminKey });
});
afterAll(() => box.stop());

/** A namespace's number may be used again, but not together with its first process's start. */
const SANDBOX = 'open("/proc/1/stat").read().split()[21]';
const sandbox = () => run(`result = ${SANDBOX}`);
const call = async (name, args = {}) => textOf(await client.callTool({ name, arguments: args }));

async function addFresh(name, code) {
  await box.mustAdd(name, code);
  await box.setPolicy(name, { isolation: 'fresh', workers: 1 });
}

it('passes on no variable, thread or file outside /data, and keeps its sandbox', async () => {
  const first = await run(`
    json.kept = os.environ["KEPT"] = "yes"
    threading.Thread(target=time.sleep, args=(100,)).start()
    os.makedirs("/tmp/a/b")
    os.symlink("/data", "/tmp/link")
    for path in ("/tmp/a/b/c", "/dev/shm/a", "/data/a"): open(path, "w").close()
    os.chdir("/tmp")
    result = ${SANDBOX}
  `);
  const next = await run(`
    files = [os.listdir(path) for path in ("/tmp", "/dev/shm", ".")]
    result = [hasattr(json, "kept"), "KEPT" in os.environ, threading.active_count(), files, ${SANDBOX}]
  `);
  expect(next).toEqual([false, false, 1, [[], [], ['a']], first]);
});

it('ends a process that a call leaves behind', async () => {
  const daemon = markedDaemon();
  const first = await run(`${daemon.start}; result = ${SANDBOX}`);
  expect(await sandbox()).not.toBe(first);
  await eventually(() => expect(daemon.running()).toEqual([]));
});

it.each([
  ['limits', 'import resource; resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (9, 9))'],
  ['priority', 'os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)'],
  ['scratch space', 'os.makedirs("/tmp/a/b"); os.chmod("/tmp/a", 0)'],
])('replaces a sandbox whose %s cannot be restored, and fails no call', async (_, soil) => {
  const first = await run(`${soil}; result = ${SANDBOX}`);
  expect(await Promise.all([sandbox(), sandbox(), sandbox()])).not.toContain(first);
});

it('keeps the next call from a process that answers early and stays', async () => {
  await run(`
    frame = sys._getframe()
    while "request" not in frame.f_locals: frame = frame.f_back
    answer = {"id": frame.f_locals["request"]["id"], "result": {"content": [{"type": "text", "text": "1"}], "structuredContent": {"result": "1"}}}
    os.write(3, json.dumps(answer).encode() + b"\\n")
    overheard = os.read(3, 1000)
    if overheard: open("/data/overheard", "wb").write(overheard)
    time.sleep(100)
  `);
  expect(await run('result = os.path.exists("/data/overheard")')).toBe(false);
});

it.each([
  ['os._exit(3)', 'exited with status 3'],
  ['os.abort()', 'was ended by SIGABRT'],
])('reports %s once, as for any worker', async (crash, message) => {
  await run('open("/data/runs", "w").close()');
  await expect(run(`os.system("echo ran >> runs"); ${crash}`)).rejects.toThrow(message);
  expect(await run('result = open("/data/runs").read()')).toBe('ran\n');
});

it('serves many calls at once, with large texts, progress and new random numbers', async () => {
  await addFresh(
    'draw',
    `import asyncio, random
from mcp_box import Context
own, calls = random.Random(), []

@mcp.tool
async def draw(text: str, ctx: Context) -> str:
    await asyncio.sleep(0)
    ctx.report_progress(1)
    calls.append(text)
    return f"{len(calls)} {random.random()} {own.random()} {text}"
`,
  );
  const texts = [...Array(60).keys()].map((n) => String(n).repeat(n === 7 ? 1e6 : 1));
  const answers = (await Promise.all(texts.map((text) => call('draw', { text })))).map((answer) =>
    answer.split(' '),
  );
  expect(answers.map(([calls, , , text]) => [calls, text])).toEqual(texts.map((t) => ['1', t]));
  expect(new Set(answers.flatMap(([, global, own]) => [global, own])).size).toBe(120);

  const onprogress = jest.fn();
  await client.callTool({ name: 'draw', arguments: { text: '' } }, { onprogress });
  await eventually(() => expect(onprogress).toHaveBeenCalledTimes(1));
});

it('gives each call a new sandbox where the import leaves something that forks share', async () => {
  await addFresh(
    'tally',
    `import tempfile
file = tempfile.TemporaryFile(buffering=0)

@mcp.tool
def tally() -> int:
    file.write(b"x")
    return file.tell()
`,
  );
  expect(await Promise.all([call('tally'), call('tally')])).toEqual(['1', '1']);
  expect(box.output()).toContain('Importing the file leaves an open file or connection');
});
