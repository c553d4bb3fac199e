import { type Box, startBox, textOf } from '../support/box';
import { useDocs } from '../support/docs-session';
import { rpc, send } from '../support/http';
import { figure, sized, SOAKING } from './soak';
import { cpuMs, peakMib } from './usage';

/** Ten times the job, and half as much again for the noise of a collector and a coarse clock. */
const MAX_RATIO = 15;
/** A small job may fit in memory that the server already has. */
const LEAST_MIB = 8;
const REPEATS = sized(1, 10);

const times = (count: number) => Array.from({ length: count }, (_, index) => index);
const tool = (name: string) => `@mcp.tool()\ndef ${name}(a: int = 0) -> int:\n    return a\n`;
const CODE = `@mcp.tool()
def count(rows: list) -> int:
    return len(rows)

@mcp.tool()
def rows(size: int) -> dict:
    return {"rows": [{"id": n, "text": "x" * 80} for n in range(size)]}
`;

async function call(box: Box, name: string, args: object) {
  const { body } = await send(box.mcpPort, '/mcp', rpc('tools/call', { name, arguments: args }));
  return JSON.parse(body.slice(body.indexOf('{'))).result;
}

/** Each job, its usual size, and how it is done. */
const JOBS: [string, number, (box: Box, size: number) => Promise<void>][] = [
  [
    'lines of an upload',
    4000,
    async (box, size) => {
      const lines = times(size).map((n) => `value_${n} = "text"\n`);
      for (const round of times(REPEATS)) {
        await box.must('PUT', '/tools/long', lines.join('') + tool(`long_${round}`));
      }
    },
  ],
  [
    'rows of arguments',
    5000,
    async (box, size) => {
      const rows = times(size).map((id) => ({ id, text: 'x'.repeat(80) }));
      for (let done = 0; done < REPEATS; done++) {
        expect(textOf(await call(box, 'count', { rows }))).toBe(String(size));
      }
    },
  ],
  [
    'rows of a result',
    2500,
    async (box, size) => {
      for (let done = 0; done < REPEATS; done++) {
        expect(JSON.parse(textOf(await call(box, 'rows', { size }))).rows).toHaveLength(size);
      }
    },
  ],
  [
    'uploads',
    20,
    async (box, size) => {
      for (const n of times(size)) await box.mustAdd(`upload_${n}`, tool(`tool_${n}`));
    },
  ],
  [
    'tools in one upload',
    200,
    async (box, size) => {
      const code = times(size).map((n) => tool(`one_of_${n}`));
      await box.mustAdd('many', code.join('\n'));
      expect(textOf(await call(box, `one_of_${size - 1}`, { a: 7 }))).toBe('7');
    },
  ],
  [
    'calls logged, then searched',
    1000,
    async (box, size) => {
      for (let done = 0; done < size; done++)
        expect(textOf(await call(box, 'count', { rows: [] }))).toBe('0');
      await box.must('GET', '/calls?tool=none');
      await box.must('GET', '/calls/stats');
    },
  ],
];

async function withServer<T>(use: (box: Box) => Promise<T>) {
  const box = await startBox();
  try {
    await box.mustAdd('data', CODE);
    await call(box, 'count', { rows: [] });
    return await use(box);
  } finally {
    await box.stop();
  }
}

if (SOAKING) {
  it.each(JOBS)('grows no faster than the job: %s', async (name, usual, job) => {
    const costAt = (size: number) =>
      withServer(async (box) => {
        const before = { ms: cpuMs(box), mib: peakMib(box) };
        await job(box, size);
        return { ms: cpuMs(box) - before.ms, mib: peakMib(box) - before.mib };
      });
    const [small, large] = [await costAt(usual), await costAt(10 * usual)];
    figure(
      `${usual} and ${10 * usual} ${name}: CPU ${small.ms} and ${large.ms} ms ` +
        `(${(large.ms / small.ms).toFixed(1)}x), peak memory +${small.mib} and +${large.mib} MiB`,
    );
    expect(large.ms / small.ms).toBeLessThan(MAX_RATIO);
    expect(large.mib / Math.max(small.mib, LEAST_MIB)).toBeLessThan(MAX_RATIO);
  });
} else {
  it('does each job at a small size', () =>
    withServer(async (box) => {
      for (const [, usual, job] of JOBS) await job(box, usual / 20);
    }));
}

describe('a long llms.txt', () => {
  const entries = sized(2000, 20_000);
  const lines = times(entries).map(
    (n) => `- [Page ${n}](/guide/topic${n}.md): How to set up feature${n} of the product\n`,
  );
  const docs = useDocs({
    '/llms.txt': `# Site\n\n## Guide\n\n${lines.join('')}`,
    '/small/llms.txt': lines[0]!,
  });

  it("is parsed and ranked off the server's main thread", async () => {
    const search = (path: string, query: string) =>
      docs.ask('search', { source: docs.site.url + path, query });
    await search('/small/llms.txt', 'product');
    const before = { main: cpuMs(docs.box, 'main'), all: cpuMs(docs.box) };
    let [searching, longestMs] = [true, 0];
    const found = search('/llms.txt', 'feature1234 product').finally(() => (searching = false));
    while (searching) {
      const start = performance.now();
      await docs.client.ping();
      longestMs = Math.max(longestMs, performance.now() - start);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    expect(await found).toContain('topic1234.md');
    const [main, all] = [cpuMs(docs.box, 'main') - before.main, cpuMs(docs.box) - before.all];
    figure(
      `first search of ${entries} llms.txt entries: CPU ${all} ms, of which ${main} on the main ` +
        `thread; slowest ping meanwhile ${longestMs.toFixed()} ms`,
    );
    if (SOAKING) expect(main).toBeLessThan(all / 2);
  });
});
