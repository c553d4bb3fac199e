import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { type Box, startBox, tempDirectory } from '../support/box';
import { call } from '../support/call';
import { keyIn, openedBy, runBeside } from '../support/encryption';
import { type Postgres, startPostgres } from '../support/postgres';
import { sendProject, writeFiles } from '../support/projects';

const SERVER = `
import os, stat
from mcp_box import mcp

@mcp.tool
def fill(outside: str) -> None:
    os.chdir("/data")
    os.makedirs("read-only/" + "é" * 120)
    for name in ["read-only/" + "é" * 120 + "/" + "文" * 80, "run.sh", b"not-utf8-\\xff", "two\\nlines", "%%41"]:
        with open(name, "w") as file:
            file.write(ascii(name))
    with open("sparse", "w") as file:
        file.truncate(8 << 20)
    os.chmod("run.sh", 0o750)
    os.utime("run.sh", (1e9, 1e9))
    os.link("run.sh", "twin.sh")
    os.symlink("run.sh", "inside")
    os.symlink(outside, "outside")
    os.mkfifo("pipe")
    os.chmod("read-only", 0o555)

@mcp.tool
def survey() -> str:
    found = [os.environ["TOKEN"][::-1]]
    for parent, directories, files in os.walk("/data"):
        for path in (os.path.join(parent, name) for name in directories + files if name != "pipe"):
            about = os.lstat(path)
            contents = os.readlink(path) if os.path.islink(path) else os.path.isfile(path) and open(path).read(500)
            links = stat.S_ISREG(about.st_mode) and (about.st_nlink, about.st_size, about.st_blocks > 64)
            found.append(ascii([path, oct(about.st_mode), int(about.st_mtime), links, contents]))
    return "\\n".join(sorted(found))
`;
const PRIVATE = ['not-for-a-backup', 'a-private-ssh-key', 'a-sudo-password', 'an-index-password'];

const scratch = tempDirectory();
const backup = join(scratch, 'box.tar.gz');
let postgres: Postgres, source: Box, surveyed: string;

/** The settings of a machine with a home and an SSH directory of its own. */
function machine(name: string, more: Record<string, string> = {}) {
  const [home, ssh] = [join(scratch, name), join(scratch, `${name} ssh`)];
  mkdirSync(home, { recursive: true });
  const env = {
    PATH: process.env.PATH!,
    MCP_BOX_HOME: home,
    HOSTOPS_MCP_SSH_CONFIG_FILE: join(ssh, 'config'),
    HOSTOPS_MCP_KNOWN_HOSTS_FILE: join(ssh, 'known_hosts'),
    HOSTOPS_MCP_SECRET_DIR: ssh,
    ...more,
  };
  return { home, ssh, env };
}

const survey = async (box: Box) => (await box.must('POST', '/call/survey', {})).content[0].text;
const contentsOf = (file: string) =>
  String(execFileSync('tar', ['-xzOf', file], { maxBuffer: 2 ** 26 }));

beforeAll(async () => {
  const { home, ssh, env } = machine('source');
  writeFiles(home, { '.env': `MCP_BOX_CACHE_DAYS=7\nINDEX_LOGIN='${PRIVATE[3]} # "x"'\n` });
  writeFiles(ssh, {
    known_hosts: 'web ssh-ed25519 AAAA\n',
    key: PRIVATE[1]!,
    'web.secret': PRIVATE[2]!,
  });
  writeFiles(scratch, { 'elsewhere/file': PRIVATE[0]! });
  [postgres, source] = await Promise.all([startPostgres(), startBox({ home, env })]);
  const project = writeFiles(join(scratch, 'notes'), {
    'pyproject.toml': '[project]\nname = "notes"\nversion = "1"\n',
    'server.py': SERVER,
  });
  await source.setSecret('TOKEN', 'a-stored-secret');
  const request = { source: await sendProject(source, project), policy: { secrets: ['TOKEN'] } };
  await source.mustPutSource('notes', request);
  await source.must('POST', '/call/fill', { outside: join(scratch, 'elsewhere') });
  surveyed = await survey(source);
  const host = { alias: 'web', hostname: 'web.invalid', identity_file: join(ssh, 'key') };
  await call(await source.connect('http-2026', { key: source.adminKey }), 'add_host', host);
});

afterAll(async () => {
  execFileSync('chmod', ['-R', 'u+w', scratch]);
  await Promise.all([source.stop(), postgres.stop()]);
  rmSync(scratch, { recursive: true });
});

it('holds no key unless asked to, follows no link, and says what it left out', async () => {
  const { status, stderr } = await runBeside(source, ['export', '--full', backup]);
  expect([status, statSync(backup).mode & 0o777]).toEqual([0, 0o600]);
  expect(stderr).toContain('Left out: the admin key and the encryption key');
  expect(stderr).toMatch(/Left out: disks\/\w+\/pipe, as it is a pipe/);
  expect(stderr).toMatch(/Left out: SSH keys and passwords .*web\.secret/);
  expect(stderr).toMatch(/Left out: the variables that may be secret .*INDEX_LOGIN/);
  const contents = contentsOf(backup);
  expect(contents).toContain('web.invalid');
  const secrets = [...PRIVATE, 'a-stored-secret', source.adminKey, keyIn(source.home)!];
  expect(secrets.filter((secret) => contents.includes(secret))).toEqual([]);
});

it('gives the same server on an empty machine with the other store', async () => {
  await runBeside(source, ['export', '--full', '--with-keys', backup]);
  expect(contentsOf(backup)).not.toContain(PRIVATE[0]);
  const target = machine('target', { DATABASE_URL: postgres.url });
  expect(await runBeside(target, ['import', backup])).toMatchObject({ status: 0 });

  const box = await startBox(target);
  try {
    expect([box.adminKey, await survey(box)]).toEqual([source.adminKey, surveyed]);
    expect(surveyed.split('\n')).toHaveLength(12);
    expect((await runBeside(box, ['export', '--full', '--with-keys', backup])).status).toBe(0);
    const resolved = String(execFileSync('ssh', ['-GTF', join(target.ssh, 'config'), 'web']));
    expect(resolved).toContain(`identityfile ${join(target.ssh, 'key')}\n`);
    for (const name of ['known_hosts', 'key', 'web.secret'])
      expect(readFileSync(join(target.ssh, name))).toEqual(
        readFileSync(join(source.home + ' ssh', name)),
      );
    const variables = parse(readFileSync(join(target.home, '.env')));
    expect(variables).toMatchObject(parse(readFileSync(join(source.home, '.env'))));
  } finally {
    execFileSync('chmod', ['-R', 'u+w', box.home]);
    await box.stop();
  }
});

it("goes back to the file store, under that machine's own key, and replaces /data only when asked to", async () => {
  const own = 'o'.repeat(32);
  const target = machine('back', { MCP_BOX_ENCRYPTION_KEY: own });
  expect((await runBeside(target, ['import', backup])).status).toBe(0);
  expect(await openedBy(target, own)).toEqual({ TOKEN: 'a-stored-secret' });
  expect(readFileSync(join(target.home, '.env'), 'utf8')).not.toContain('DATABASE_URL');

  const disks = join(target.home, 'data', 'disks');
  const disk = join(disks, readdirSync(disks)[0]!);
  writeFileSync(join(disk, 'later'), 'kept');
  expect((await runBeside(target, ['import', backup])).stderr).toContain(
    `other contents for ${disk}. Add --replace`,
  );
  const { stderr } = await runBeside(target, ['import', '--replace', backup]);
  const moved = /Moved the earlier .* to (.*)\.$/m.exec(stderr)![1]!;
  expect([disk, moved].map((each) => existsSync(join(each, 'later')))).toEqual([false, true]);
});

it('restores a /data that another replica emptied while this one was stopped', async () => {
  const stopped = machine('stopped', { DATABASE_URL: postgres.url });
  const running = await startBox(machine('running', { DATABASE_URL: postgres.url }));
  await running.must('DELETE', '/tools/notes/data').finally(() => running.stop());
  await runBeside(source, ['export', '--full', '--with-keys', backup]);
  expect(await runBeside(stopped, ['import', '--replace', backup])).toMatchObject({ status: 0 });

  const box = await startBox(stopped);
  try {
    expect(await survey(box)).toBe(surveyed);
  } finally {
    execFileSync('chmod', ['-R', 'u+w', box.home]);
    await box.stop();
  }
});

it('leaves out a /data that another replica emptied while this one was stopped', async () => {
  const stopped = machine('exporting', { DATABASE_URL: postgres.url });
  const late = join(scratch, 'late.tar.gz');
  await runBeside(stopped, ['import', '--replace', backup]);
  await runBeside(stopped, ['export', '--full', late]);
  expect(contentsOf(late)).toContain("'run.sh'");

  const running = await startBox(machine('running', { DATABASE_URL: postgres.url }));
  await running.must('DELETE', '/tools/notes/data').finally(() => running.stop());
  const { stderr } = await runBeside(stopped, ['export', '--full', late]);
  expect(stderr).toMatch(/Left out: disks\/\w+, as it was emptied or purged on another replica/);
  expect(contentsOf(late)).not.toContain("'run.sh'");
});

it("does not replace an empty /data under a running server's worker", async () => {
  const empty = join(scratch, 'empty.tar.gz');
  await source.must('DELETE', '/tools/notes/data');
  await survey(source);
  expect((await runBeside(source, ['import', '--replace', backup])).stderr).toContain(
    'Stop it first',
  );
  await runBeside(source, ['export', '--full', empty]);
  expect(await runBeside(source, ['import', empty])).toMatchObject({ status: 0 });
  const filled = await source.must('POST', '/call/fill', { outside: scratch });
  expect(filled.isError).toBeFalsy();
});

it('changes nothing for a backup that was cut short', async () => {
  const target = machine('refused');
  writeFileSync(backup, readFileSync(backup).subarray(0, -4));
  expect((await runBeside(target, ['import', backup])).stderr).toContain('it is incomplete');
  expect([readdirSync(target.home), existsSync(target.ssh)]).toEqual([[], false]);
});
