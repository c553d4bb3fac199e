import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { useTools } from './tool-fixture';

const directory = join(__dirname, '../../examples');
const examples = readdirSync(directory)
  .filter((file) => file.endsWith('.py'))
  .map((file) => [file, readFileSync(join(directory, file), 'utf8')] as const);

const site = createServer((request, response) => {
  if (request.url === '/old') response.writeHead(301, { location: '/' });
  else response.writeHead(request.url === '/' ? 200 : 503);
  response.end();
});
const address = () => `127.0.0.1:${(site.address() as AddressInfo).port}`;

beforeAll(() => once(site.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void site.close());

const tools = useTools(Object.fromEntries(examples), () => ({ MCP_BOX_EGRESS_ALLOW: address() }));

it('check_urls follows redirects, and reports each failure by itself', async () => {
  const urls = [`http://${address()}/old`, `http://${address()}/broken`, 'not a URL'];
  expect(await tools.json('check_urls', { urls })).toMatchObject([
    { url: urls[0], up: true, status: 200, final_url: `http://${address()}/` },
    { url: urls[1], up: false, status: 503 },
    { url: urls[2], up: false, error: expect.stringContaining('UnsupportedProtocol') as string },
  ]);
});

it('query_csv sums numbers, and keeps codes as text', async () => {
  const csv_text = '\ufeffzip,"net sales"\r\n01234,2\r\n01234,3.5\r\n\r\n00501,\r\n';
  const sql = 'SELECT zip, sum("net sales") AS total FROM data GROUP BY zip ORDER BY zip';
  expect(await tools.json('query_csv', { csv_text, sql })).toEqual({
    columns: ['zip', 'total'],
    rows: [
      ['00501', null],
      ['01234', 5.5],
    ],
    truncated: false,
  });
  expect(await tools.failure('query_csv', { csv_text: 'a,b\n1', sql })).toContain('Row 2 has 1');
});

it('qr_code draws a PNG', async () => {
  const [block] = (await tools.call('qr_code', { text: 'hello', scale: 2 })).content;
  expect(block).toMatchObject({ type: 'image', mimeType: 'image/png' });
  const width = Buffer.from((block as { data: string }).data, 'base64').readUInt32BE(16);
  // The smallest code has 21 squares, and a margin of 4 on each side.
  expect(width).toBe(2 * (21 + 8));
});

it('time_zones knows that America changes its clocks before Europe', async () => {
  const meeting = { local_time: '2024-03-20T09:00', from_zone: 'America/New_York' };
  expect(await tools.json('convert_time', { ...meeting, to_zones: ['Europe/Paris'] })).toEqual({
    'Europe/Paris': '2024-03-20T14:00:00+01:00',
  });
  expect(await tools.text('current_time', { zone: 'Asia/Kolkata' })).toMatch(/\+05:30$/);
});

it('reading_list keeps each book once, in the database of its lifespan', async () => {
  for (const title of ['Ulysses', 'Emma']) await tools.call('add_book', { title });
  const { structuredContent } = await tools.call('add_book', { title: 'Emma' });
  expect(structuredContent).toEqual({ result: ['Emma', 'Ulysses'] });
});
