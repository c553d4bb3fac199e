import { existsSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPython } from './sandbox-python';

let box, run;
beforeAll(async () => ({ box, run } = await startPython({ SERVER_MARKER: 'marker-value' })));
afterAll(() => box.stop());

it("hides the server's files", async () => {
  const marker = join(box.home, 'marker.txt');
  writeFileSync(marker, 'private', { mode: 0o644 });
  const paths = [marker, box.home, __filename, '/etc/machine-id', '/etc/shadow', '/usr/bin'];
  const visible = await run(`result = list(filter(os.path.exists, ${JSON.stringify(paths)}))`);
  expect(visible).toEqual(['/usr/bin']);
});

it("hides the server's variables and processes", async () => {
  const { pids, variables } = await run(`
    pids = [name for name in os.listdir("/proc") if name.isdigit()]
    result = {"pids": pids, "variables": "".join(open(f"/proc/{p}/environ").read() for p in pids)}
  `);
  expect(pids).toEqual(['1', '2']);
  expect(variables).toContain('HOME=/tmp');
  expect(variables).not.toMatch(/marker-value|MCP_BOX/);
});

it.each(['user', 'mnt', 'pid', 'net', 'ipc', 'uts'])('has its own %s namespace', async (name) => {
  const path = `/proc/self/ns/${name}`;
  expect(await run(`result = os.readlink("${path}")`)).not.toBe(readlinkSync(path));
});

it('can write only to /data and its scratch space, which the host does not see', async () => {
  const writable = await run(`
    mounts = [line.split() for line in open("/proc/mounts")]
    result = sorted(m[1] for m in mounts if m[3].startswith("rw") and os.path.isdir(m[1]))
  `);
  expect(writable).toEqual(['/data', '/dev/pts', '/dev/shm', '/tmp']);
  await expect(run('open("/box/site-packages/marker", "w")')).rejects.toThrow('Read-only');

  const path = `/tmp/marker-${box.pid}`;
  await run(`open("${path}", "w").close()`);
  expect(existsSync(path)).toBe(false);
});

it('runs as an ordinary user with no capabilities, under a seccomp filter', async () => {
  const status = await run('result = open("/proc/self/status").read()');
  expect(status).toMatch(/^Uid:(\t65534){4}$/m);
  expect(status.match(/^Cap(Inh|Prm|Eff|Bnd|Amb):\t0+$/gm)).toHaveLength(5);
  expect(status).toMatch(/^NoNewPrivs:\t1$/m);
  await expect(run('os.memfd_create("a")')).rejects.toThrow('Function not implemented');
  await expect(run('os.setpriority(os.PRIO_PROCESS, 1, 19)')).rejects.toThrow('PermissionError');
});

it('holds no descriptor but its standard streams and its channel', async () => {
  const descriptors = await run(`
    result = [int(fd) for fd in os.listdir("/proc/self/fd") if os.path.exists(f"/proc/self/fd/{fd}")]
  `);
  expect(descriptors).toEqual([0, 1, 2, 3]);
});

it("imports neither from the host's packages nor from the working directory", async () => {
  const path = await run('result = sys.path');
  expect(path.filter((entry) => /-packages|^(\/tmp|\/data|\.|)$/.test(entry))).toEqual([
    expect.stringMatching(/^\/box\/venv\/lib\/python3[^/]+\/site-packages$/),
  ]);
});

it('has what ordinary code expects', async () => {
  const result = await run(`
    import getpass, multiprocessing, socket, ssl
    with multiprocessing.Pool(2) as pool:
        mapped = pool.map(abs, [-1, -2])
    child = subprocess.check_output([sys.executable, "-c", "import pydantic; print('é')"], text=True)
    has_roots = ssl.create_default_context().cert_store_stats()["x509_ca"] > 0
    result = [mapped, child, getpass.getuser(), socket.gethostbyname("localhost"), has_roots]
  `);
  expect(result).toEqual([[1, 2], 'é\n', 'tool', '127.0.0.1', true]);
});
