// npm run test:image. The steps build on each other, as a deployment's life does.
import { chownSync, cpSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { itRunsEveryKindOfUpload } from '../deploy/workloads';
import { call } from '../support/call';
import { textOf, toolNames } from '../support/client';
import { BASE_IMAGE, Deployment } from './deployment';

const SSH_HOST = 'mcp-box-test-sshd';
const PROBE = `"""
<requirements>
six==1.16.0
</requirements>
"""
import os, six

@mcp.tool()
def probe() -> str:
    seen = [p for p in ("/app/mcp-box/config/admin.key", "/run/postgresql") if os.path.exists(p)]
    return f"{six.__version__} {os.getuid()} {seen}"
`;
const simpleTool = (name: string) => `@mcp.tool()\ndef ${name}() -> str:\n    return "${name}"\n`;

const box = new Deployment();
let isOurs = false;
let backup: string;

async function withClient<T>(use: (client: any) => Promise<T>) {
  const client = await box.connect();
  return use(client).finally(() => client.close());
}
const answerOf = (name: string) =>
  withClient(async (client) => textOf(await client.callTool({ name, arguments: {} })));
const manage = (...args: string[]) => box.run(['scripts/docker/manage-volumes.sh', ...args]);

beforeAll(() => {
  const existing = manage('list') + box.run(['docker', 'ps', '-aq', '--filter', 'name=^mcp-box-']);
  if (existing) throw new Error(`This check would delete an existing deployment:\n${existing}`);
  isOurs = true;
});

afterAll(() => {
  if (isOurs) {
    box.try(['docker', 'rm', '--force', SSH_HOST]);
    manage('clean', '--yes');
  }
  box.removeDirectory();
});

it('starts over an old container and its root-owned volumes, with the settings of .env', () => {
  const old = JSON.stringify([{ mcp_tool_name: 'old', mcp_tool_code: simpleTool('old') }]);
  const mounts = ['-v', 'mcp-box-config:/c', '-v', 'mcp-box-logs:/l'];
  const fill = 'umask 077; cat >/c/mcp-tool.json; touch /l/mcpbox.log; chmod 700 /c /l';
  const create = ['docker', 'run', '-i', '--name', 'mcp-box-server', ...mounts, BASE_IMAGE];
  box.run([...create, 'sh', '-c', fill], { input: old });
  writeFileSync(join(box.directory, '.env'), 'MCP_BOX_MAX_UPLOAD=2KiB\r\nDB_HOST=localhost\r\n');

  const output = box.start();

  expect(output).toContain(`shown this once: ${box.key}`);
  expect(output).toContain('http://localhost:47070/mcp');
  expect(output).toMatch(/Store +PostgreSQL/);
  expect(output).toMatch(/Sandbox +bwrap$/m);
  expect(box.inServer('stat -c %u config/mcp-tool.json logs/mcpbox.log')).toBe('1000\n1000');
});

it('runs with no root and no capabilities, under our seccomp profile, and holds no .env', () => {
  const status = box.inServer('cat /proc/1/status');
  expect(status).toMatch(/^Name:\ttini$/m);
  expect(status).toMatch(/^Uid:(\t1000){4}$/m);
  expect(status).toMatch(/^CapBnd:\t0+$/m);
  // Docker's and podman's own profiles allow this call.
  expect(() => box.inServer('linux32 true')).toThrow('Operation not permitted');
  expect(box.inServer('find /app -name .env')).toBe('');
});

it('runs a tool and its requirement in a sandbox', async () => {
  expect(await box.add('probe', PROBE)).toMatchObject({ result: 0 });
  expect(await answerOf('probe')).toBe('1.16.0 65534 []');
  expect((await box.add('big', '#'.repeat(3000))).error).toContain('MCP_BOX_MAX_UPLOAD');
});

it('moves an old mcp-tool.json into PostgreSQL', async () => {
  box.inServer('STORE_IN_FILE=true mcp-box export | mcp-box import -');
  box.run(['scripts/docker/stop.sh']);
  box.run(['docker', 'compose', 'up', '--detach', '--wait', 'mcp-box']);
  expect(await answerOf('old')).toBe('old');
  expect(await answerOf('probe')).toBe('1.16.0 65534 []');
});

it('backs up, and changes nothing without a yes or from a damaged backup', async () => {
  box.inServer('echo kept >data/note');
  backup = manage('backup');
  expect(manage('inspect')).toContain('mcp-box-database');
  expect(await box.add('later', simpleTool('later'))).toMatchObject({ result: 0 });

  expect(box.volumes(['clean'], 'n\n').stderr).toContain('Nothing was changed');
  expect(box.volumes(['restore', backup], '').stderr).toContain('Nothing was changed');
  for (const file of ['database.dump', 'files.tar.gz']) {
    const damaged = join(box.directory, 'backups', 'damaged');
    cpSync(backup, damaged, { recursive: true });
    truncateSync(join(damaged, file), 200);
    expect(box.volumes(['restore', damaged, '--yes']).stderr).toMatch(`${file} `);
  }
  expect(await answerOf('later')).toBe('later');
});

it.each(['over a running server', 'after clean'])('restores %s', async (when) => {
  if (when === 'after clean') {
    expect(box.volumes(['clean'], 'y\n').status).toBe(0);
    expect(manage('list')).toBe('');
  }
  expect(box.volumes(['restore', backup], 'y\n')).toMatchObject({ status: 0 });
  box.run(['docker', 'compose', 'up', '--detach', '--no-build', '--wait', 'mcp-box']);

  expect(box.inServer('cat config/admin.key')).toBe(box.key);
  expect(box.inServer('cat data/note')).toBe('kept');
  expect(await answerOf('probe')).toBe('1.16.0 65534 []');
  expect(await withClient(toolNames)).not.toContain('later');
});

itRunsEveryKindOfUpload((script, input) => box.inServer(script, input));

it("uses the user's ~/.ssh, and leaves it valid outside the container", async () => {
  const [uid, gid] = process.getuid!() ? [process.getuid!(), process.getgid!()] : [4321, 4321];
  const HOME = join(box.directory, 'home');
  const ssh = join(HOME, '.ssh');
  mkdirSync(ssh, { recursive: true, mode: 0o700 });
  box.run(['ssh-keygen', '-qN', '', '-t', 'ed25519', '-f', join(ssh, 'id_ed25519')]);
  for (const name of ['', 'id_ed25519', 'id_ed25519.pub']) chownSync(join(ssh, name), uid, gid);
  box.start(['--ssh'], { HOME, USER: 'ada', MCP_BOX_UID: `${uid}`, MCP_BOX_GID: `${gid}` });

  // In the server's network namespace, where it is reached on loopback.
  const network = ['--network', 'container:mcp-box-server'];
  // with-podman.sh gives our profile to every container, and sshd needs chroot.
  const options = [...network, '--security-opt', 'seccomp=unconfined'];
  box.run(['docker', 'run', '-d', '--name', SSH_HOST, ...options, BASE_IMAGE, 'sleep', '900']);
  const startSshd = `cat >/etc/authorized && useradd -mp '*' ada && mkdir -p /run/sshd &&
    apt-get -qq update && apt-get -qq install --no-install-recommends openssh-server </dev/null &&
    /usr/sbin/sshd -o ListenAddress=127.0.0.1:2222 -o AuthorizedKeysFile=/etc/authorized -o UsePAM=no`;
  const input = readFileSync(join(ssh, 'id_ed25519.pub'), 'utf8');
  box.run(['docker', 'exec', '-i', SSH_HOST, 'sh', '-c', startSshd], { input });

  await withClient(async (client) => {
    await call(client, 'add_host', { alias: 'lab', hostname: '127.0.0.1', port: 2222 });
    await call(client, 'trust_host', { target: 'lab' });
    expect((await call(client, 'run', { host: 'lab', command: 'whoami' })).stdout).toBe('ada\n');
  });
  expect(readFileSync(join(ssh, 'config'), 'utf8')).toContain(`Include ${ssh}/config.d/mcp.conf`);
  expect(box.run(['stat', '-c', '%u', join(ssh, 'known_hosts')])).toBe(`${uid}`);
  expect(await answerOf('probe')).toBe('1.16.0 65534 []');
});
