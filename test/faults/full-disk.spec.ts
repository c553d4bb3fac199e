import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, tempDirectory } from '../support/box';
import { useMachine } from '../support/environments';
import { eventually } from '../support/eventually';
import { installingOn, needing } from './installs';
import { figure, sized } from './soak';
import { ABSENT, type Change, changeOf, observe, viewOf } from './upload-model';
import { leftovers } from './watched-stores';

const PAGE = 4096;
const NOTES = `@mcp.tool
def note(name: str, text: str = "") -> str:
    if text:
        with open(f"/data/{name}", "w") as file:
            file.write(text)
    return open(f"/data/{name}").read()
`;

const mayMount = process.env.CI || spawnSync('unshare', ['--mount', 'true']).status === 0;

(mayMount ? describe : describe.skip)('on a full disk', () => {
  const machine = useMachine();
  const disk = tempDirectory();
  const home = join(disk, 'home');
  const filler = join(disk, 'filler');
  let box: Box;

  function fill(freePages = 0) {
    expect(() => appendFileSync(filler, Buffer.alloc(48 << 20))).toThrow('ENOSPC');
    truncateSync(filler, statSync(filler).size - freePages * PAGE);
  }
  const makeRoom = () => writeFileSync(filler, '');

  beforeEach(async () => {
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=48m,mode=755', 'tmpfs', disk]);
    mkdirSync(home);
    const env = { ...installingOn(machine), MCP_BOX_CACHE_DIR: undefined };
    box = await startBox({ home, env });
  });
  afterEach(async () => {
    try {
      await box.stop();
    } finally {
      execFileSync('umount', ['--lazy', disk]);
    }
  });
  afterAll(() => rmSync(disk, { recursive: true }));

  it('serves on, refuses each change whole, and recovers once there is room', async () => {
    const { key } = await box.must('POST', '/keys', { name: 'client', tools: ['*'] });
    let calls = 0;
    async function note(name: string, text?: string) {
      calls++;
      return (await box.must('POST', '/call/note', { name, text }, { key })).content[0].text;
    }
    await box.mustAdd('notes', NOTES);
    await note('old', 'kept');
    await box.setSecret('TOKEN', 'the first value');

    // Each change is tried with one more free page than before, so each of its writes fails once.
    let upload = ABSENT;
    let refusals = 0;
    const rollbacks = Array<Change['kind']>(sized(1, 22)).fill('rollback');
    const ending = sized([], ['remove', 'add', 'replace'] as const);
    for (const [n, kind] of (['add', ...rollbacks, ...ending, 'purge'] as const).entries()) {
      const { request, after } = changeOf(kind, 'changing', upload, `tool_${n}`);
      for (let freePages = 0; upload !== after; freePages++) {
        fill(freePages);
        const { status, body } = await box.api(...request);
        if (status < 300) {
          upload = after;
        } else {
          expect([status, body.error]).toEqual([503, expect.stringContaining('Free some disk')]);
          refusals++;
        }
        expect(await observe(box, 'changing')).toEqual(viewOf(upload));
      }
    }
    expect(refusals).toBeGreaterThan(2);

    fill();
    const records = () =>
      ['secrets', 'keys'].map((kind) =>
        readdirSync(join(home, 'data', kind)).map((name) =>
          readFileSync(join(home, 'data', kind, name), 'utf8'),
        ),
      );
    const before = records();
    expect((await box.api('PUT', '/secrets/TOKEN', { value: 'the second value' })).status).toBe(
      503,
    );
    expect((await box.api('POST', '/keys', { name: 'more', tools: ['*'] })).status).toBe(503);
    expect(records()).toEqual(before);
    const needy = needing('alpha');
    const install = await box.api('PUT', '/tools/needy', needy);
    expect([install.status, install.body.error]).toEqual([
      503,
      expect.stringMatching(/no space left/i),
    ]);
    expect(await note('new', 'text')).toContain('No space left');
    for (let n = 0; n < 40; n++) expect(await note('old')).toBe('kept');
    await eventually(() => expect(box.output()).toContain('The call log cannot be written now'));

    makeRoom();
    expect(await note('new', 'text')).toBe('text');
    await box.must('PUT', '/tools/needy', needy);
    await eventually(async () => {
      const { items } = await box.must('GET', '/calls?limit=1000');
      expect([items.length, new Set(items.map(({ id }) => id)).size]).toEqual([calls, calls]);
    });
    expect(readFileSync(join(home, 'logs', 'mcpbox.log'), 'utf8')).toMatch(/added .*needy/);
    expect(leftovers(home)).toEqual([]);

    fill();
    await box.restart();
    expect(await note('old')).toBe('kept');
    figure(`A full disk: ${refusals} changes refused whole`);
  });
});
