import type { SourceRequest } from '../source-request.dto';
import { parseRemoteSource, secretsOf, shownUrl } from './remote-address';

const source = 'https://example.com/mcp';
const oauth = { client_id: '${ID}', client_secret: '${SECRET}' };

test.each<[Partial<SourceRequest>, string]>([
  [{ source: 'https://me:hunter2@example.com/mcp' }, 'has a login'],
  [{ source: 'https://${HOST}/mcp' }, 'not in its host'],
  [{ source: 'https:///mcp' }, 'not valid'],
  [{ source: 'https://example.com\\hunter2' }, 'not valid'],
  [{ source: 'https://example.com:99999/mcp' }, 'not valid'],
  [{ source: `${source}?key=\${KEY` }, 'names no secret'],
  [{ args: ['--verbose'] }, 'takes no args'],
  [{ headers: { Authorization: 'Bearer hunter2' } }, 'plain text'],
  [{ headers: { 'X-API-Key': 'hunter2' } }, 'plain text'],
  [{ headers: { 'Private-Token': 'hunter2' } }, 'plain text'],
  [{ headers: { 'Authorization: hunter2': '' } }, 'is not valid'],
  [{ headers: { 'X-Team': 'a\r\nhunter2' } }, 'one line'],
  [{ headers: { 'X-Team': '${env:TEAM}' } }, 'names no secret'],
  [{ headers: { 'X-Team': 'a', 'x-team': 'b' } }, 'twice'],
  [{ headers: { Host: 'other' } }, 'itself'],
  [{ headers: { 'Mcp-Session-Id': '1' } }, 'itself'],
  [{ oauth: { ...oauth, client_secret: 'hunter2' } }, 'plain text'],
  [{ oauth, headers: { authorization: '${KEY}' } }, 'only one of the two'],
])('%j is refused', (request, expected) => {
  const parse = (): unknown => parseRemoteSource({ source, ...request });
  expect(parse).toThrow(expected);
  expect(parse).not.toThrow('hunter2');
});

test('the order of headers makes no other source', () => {
  const stored = (headers: Record<string, string>): string =>
    JSON.stringify(parseRemoteSource({ source, headers }));
  expect(stored({ A: '1', 'X-Max-Tokens': '2' })).toBe(stored({ 'X-Max-Tokens': '2', A: '1' }));
});

test('secrets are found in the URL, the headers and the OAuth client', () => {
  const request = { source: `${source}/\${PATH}`, headers: { A: '${ID} ${KEY}' }, oauth };
  expect(secretsOf(parseRemoteSource(request))).toEqual(['PATH', 'ID', 'KEY', 'SECRET']);
});

test.each([
  ['?team=a&apiKey=hunter2', '?team=a&apiKey=***'],
  ['?key=${KEY}', '?key=${KEY}'],
])('%s is shown as %s', (query, shown) => expect(shownUrl(source + query)).toBe(source + shown));
