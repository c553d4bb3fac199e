import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { Box, tempDirectory, textOf } from '../support/box';
import { useDocs } from '../support/docs-session';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';

const mayMount = process.env.CI || spawnSync('unshare', ['--mount', 'true']).status === 0;
const cache = tempDirectory();
const [indexes, downloads] = ['indexes', 'downloads'].map((name) => join(cache, 'llms', name));
const docs = useDocs({}, { MCP_BOX_CACHE_DIR: cache, HOSTOPS_MCP_LLMS_CACHE_TTL: '0' });
afterAll(() => rmSync(cache, { recursive: true }));

const list = (directory: string) =>
  (existsSync(directory) ? readdirSync(directory) : []).map((name) => join(directory, name));
const built = (kind = '') => list(indexes).filter((file) => file.includes(`/indexes/${kind}`));
const identity = (file: string) => [file, statSync(file).ino, statSync(file).mtimeMs];

/** The site's text is revalidated by each search. */
function publish(word: string, sections = 50) {
  const filler = Array.from({ length: sections }, (_, n) => `## Part ${n}\n\nFiller ${n}.\n\n`);
  docs.site.routes['/llms-full.txt'] = (request, response) => {
    if (request.headers['if-none-match'] === word) return void response.writeHead(304).end();
    response.writeHead(200, { ETag: word }).end(`# Guide\n\nAbout ${word}.\n\n${filler.join('')}`);
  };
}
const searchOf = (query: string) => ({
  query,
  source: `${docs.site.url}/llms-full.txt`,
  scope: 'full',
});
const expectFound = async (word: string) =>
  expect(await docs.ask('search', searchOf(word))).toContain(`About ${word}.`);

beforeEach(() => rmSync(join(cache, 'llms'), { recursive: true, force: true }));

describe('a search index', () => {
  it.each<[string, (file: string) => void]>([
    ['is cut short', (file) => truncateSync(file, 5000)],
    [
      'has a changed letter',
      (file) =>
        writeFileSync(file, readFileSync(file, 'latin1').replace('About', 'Abort'), 'latin1'),
    ],
    ['is deleted with its directory', () => rmSync(indexes, { recursive: true })],
  ])('is built again when its file %s', async (_, damage) => {
    publish('apples');
    await expectFound('apples');
    const [file] = built();
    const whole = readFileSync(file);
    damage(file);
    await expectFound('apples');
    expect(readFileSync(file).equals(whole)).toBe(true);
  });

  it('is not built from a damaged download', async () => {
    publish('pears');
    await expectFound('pears');
    rmSync(indexes, { recursive: true });
    truncateSync(list(downloads)[0], statSync(list(downloads)[0]).size - 100);
    expect(await docs.ask('search', searchOf('49'))).toContain('Filler 49.');
  });

  it('is replaced when the site changes, and deleted with its source', async () => {
    docs.site.routes['/llms.txt'] = '- [Guide](guide.md)';
    const source = docs.site.name;
    const search = (query: string) => docs.ask('search', { query, source, scope: 'full' });
    const index = `https://LOCALHOST:${docs.site.port}/llms.txt`;
    await docs.ask('add_source', { domain: source, covers: 'x', index });
    publish('plums');
    expect(await search('plums')).toContain(`Page: ${docs.site.url}/guide.md`);
    const [old] = built('full');

    publish('figs');
    expect(await search('figs')).toContain('About figs.');
    expect(built('full')).toEqual([expect.not.stringContaining(old)]);

    await docs.ask('remove_source', { domain: source });
    expect([...built(), ...list(downloads)]).toEqual([]);
  });

  describe('with a second server on the same home', () => {
    let other: Box;
    let searchOther: (word: string) => Promise<string>;

    beforeAll(async () => {
      other = new Box(await freePortPair(), { home: docs.box.home, env: docs.box.env });
      await other.start();
      const client = await other.connect();
      searchOther = async (word) =>
        textOf(await client.callTool({ name: 'llms_search', arguments: searchOf(word) }));
    });
    // `stop` would remove the home.
    afterAll(() => other.kill());

    it('is read by the server that did not build it', async () => {
      publish('dates');
      await expectFound('dates');
      const before = built().map(identity);
      expect(await searchOther('dates')).toContain('About dates.');
      expect(built().map(identity)).toEqual(before);
    });

    it('may be built by both at once', async () => {
      publish('kiwis');
      const [reply] = await Promise.all([searchOther('kiwis'), expectFound('kiwis')]);
      expect(reply).toContain('About kiwis.');
      expect(built()).toHaveLength(1);
      expect(docs.box.output() + other.output()).not.toContain('in memory');
    });

    it('is whole after kill -9 during its build, and the draft is deleted later', async () => {
      publish('limes', 3000);
      searchOther('limes').catch(() => undefined);
      await eventually(() => expect(built('draft-').flatMap(list)).not.toEqual([]));
      await other.kill('SIGKILL');
      const [draft] = built();
      expect(built('full')).toEqual([]);

      expect(await docs.ask('search', searchOf('2999'))).toContain('Filler 2999.');
      // So young a draft may be that of a server that is still building.
      expect(built()).toEqual([draft, ...built('full')]);
      utimesSync(draft, 0, 0);
      publish('lemons');
      await expectFound('lemons');
      expect(built()).toEqual([expect.stringMatching(/\.db$/)]);
    });
  });
});

(mayMount ? describe : describe.skip)('documentation search', () => {
  const disk = join(cache, 'llms');
  const makeReadOnly = () => execFileSync('mount', ['-o', 'remount,ro', disk]);
  function fill(freeBytes: number) {
    const filler = join(disk, 'filler');
    expect(() => appendFileSync(filler, Buffer.alloc(2 << 20))).toThrow('ENOSPC');
    truncateSync(filler, statSync(filler).size - freeBytes);
  }

  beforeEach(() => {
    mkdirSync(disk);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', disk]);
  });
  afterEach(() => execFileSync('umount', ['--lazy', disk]));

  it.each([
    ['the index', 'cherries', 8192, 'is kept in memory instead'],
    ['the download', 'grapes', 0, 'A download is kept in memory only: ENOSPC'],
  ])('works on a disk with no room for %s', async (_, word, freeBytes, warning) => {
    fill(freeBytes);
    publish(word);
    await expectFound(word);
    expect(built()).toEqual([]);
    await eventually(() => expect(docs.box.output()).toContain(warning));
  });

  it('works on a read-only disk that is empty', async () => {
    makeReadOnly();
    publish('melons');
    await expectFound('melons');
  });

  it('reads the index on a read-only disk, and still follows the site', async () => {
    publish('olives');
    await expectFound('olives');
    makeReadOnly();
    await expectFound('olives');
    expect(docs.box.output()).not.toContain(built()[0]);
    publish('quinces');
    await expectFound('quinces');
  });
});
