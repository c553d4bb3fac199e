import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { refusal, useCommands } from '../cli/run';
import { textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { clientRefusals } from '../support/schema-rules';
import { VARIANT } from '../support/variant';
import { bearer, callWithForm, FILE_TOOLS, noLongerStored, sha256 } from './files-fixture';
import { useTools } from './tool-fixture';

const MIB = 1024 * 1024;
const CSV = 'city,sales\nTromsø,3\n';
const BASE64 = Buffer.from(CSV).toString('base64');
const BINARY = randomBytes(200_000);

const tools = useTools({ files: FILE_TOOLS }, () => ({
  MCP_BOX_MAX_RESULT: '1MiB',
  MCP_BOX_MAX_ARGUMENTS: '1MiB',
}));
const { box, client } = tools;
const blocks = async (tool: string, args: object) =>
  (await tools.call(tool, { ...args })).content as any[];
const link = async (size = 100_000, name?: string) => (await blocks('make', { size, name }))[0];
const bytesAt = async (uri: string, key?: string) =>
  Buffer.from(await (await fetch(uri, { headers: bearer(key) })).arrayBuffer());

describe('a File parameter over MCP', () => {
  it('has a schema that clients accept', async () => {
    for (const name of ['inspect', 'several', 'forward']) {
      expect(clientRefusals(await tools.listed(name))).toEqual([]);
    }
  });

  it.each([
    [{ name: 'sales.csv', content: BASE64 }, 'sales.csv', 'text/csv'],
    [{ name: 'sales.csv', text: CSV, content: '', uri: '' }, 'sales.csv', 'text/csv'],
    [{ filename: '../../a\n.x', mime_type: 'a/b', data: BASE64 }, 'a_.x', 'a/b'],
    [JSON.stringify({ name: 'sales.csv', text: CSV }), 'sales.csv', 'text/csv'],
    [BASE64, 'file', 'application/octet-stream'],
    [Buffer.from(CSV).toString('base64url').replace(/.{8}/g, '$&\r\n'), 'file', expect.anything()],
    [`data:text/csv;base64,${BASE64}`, 'file.csv', 'text/csv'],
    [`data:text/csv;name=q%201.csv,${encodeURIComponent(CSV)}`, 'q 1.csv', 'text/csv'],
  ])('takes %j', async (data, name, mimeType) => {
    expect(await tools.json('inspect', { data })).toEqual([name, mimeType, 21, sha256(CSV)]);
  });

  it.each([
    ['sales.csv', 'This is not base64'],
    ['report', 'This is not base64'],
    [{ name: 'sales.csv' }, 'Expected a file'],
    [{ path: '/etc/passwd' }, 'cannot read your disk'],
    [{ uri: 'https://example.com/sales.csv' }, 'or fetch a URL'],
    [{ content: BASE64, text: CSV }, 'not both'],
    [{ content: 7 }, '"content" of a file must be a string'],
  ])('refuses %j', async (data, reason) => {
    expect(await tools.failure('inspect', { data })).toMatch(new RegExp(`- data: .*${reason}`));
  });

  it('leaves text as text where the parameter takes both', async () => {
    expect(await tools.text('either', { value: 'abcd' })).toBe('str');
    expect(await tools.text('either', { value: { text: 'abcd' } })).toBe('File');
  });

  it('takes the link to an earlier result, wherever a file may stand', async () => {
    const { uri } = await link();
    const facts = ['made.bin', 'application/octet-stream', 100_000, sha256(Buffer.alloc(100_000))];
    for (const data of [uri, { uri }]) expect(await tools.json('inspect', { data })).toEqual(facts);
    const [, forwarded] = await blocks('forward', { mail: { subject: uri, attachment: { uri } } });
    expect(forwarded).toMatchObject({ name: 'made.bin', size: 100_000 });
  });
});

describe('a form over REST', () => {
  it('takes files beside text fields and JSON, and keeps none afterwards', async () => {
    const { body } = await callWithForm(box(), 'several', [
      ['files', new File([`\ufeff${CSV}`], 'first.csv')],
      ['files', new File([], 'empty.csv')],
      ['cover', new File(['x'], 'Ünï "code".png')],
      ['tags', 'one'],
      ['arguments.json', '{"n": 7}'],
    ]);
    expect(JSON.parse(textOf(body))).toEqual([[CSV, ''], 'Ünï "code".png', ['one'], 7]);
    await noLongerStored(box(), 'first.csv');
  });

  it.each([
    ['nothing', 'data', 404, 'Unknown tool: nothing'],
    ['several', 'tags', 422, 'no such parameter of type File'],
  ])('refuses a file for %s in %s', async (tool, field, status, reason) => {
    expect(await callWithForm(box(), tool, [[field, new File([BINARY], 'a')]])).toMatchObject({
      status,
      body: { error: expect.stringContaining(reason) },
    });
  });

  it('takes several large files in one form', async () => {
    const texts = [...'abc'].map((letter) => letter.repeat(70_000));
    const fields = texts.map((text): [string, File] => ['files', new File([text], 'part')]);
    const { body } = await callWithForm(box(), 'several', [...fields, ['n', '2']]);
    expect(JSON.parse(textOf(body))).toEqual([texts, null, [], 2]);
  });

  it('still takes JSON under the header of a form, and refuses a form that breaks off', async () => {
    const headers = { 'Content-Type': 'multipart/form-data; boundary=b' };
    const send = (body: string) => box().api('POST', '/call/either', body, { headers });
    expect(textOf((await send('{"value": "a"}')).body)).toBe('str');
    const part = '--b\r\nContent-Disposition: form-data; name="value"; filename="cut"\r\n\r\nabc';
    expect(await send(part)).toMatchObject({ status: 400 });
    await noLongerStored(box(), 'cut');
  });

  it('passes a file past the size of a request, or says that the backend cannot', async () => {
    const bytes = randomBytes(2 * MIB);
    const { body } = await callWithForm(box(), 'inspect', [['data', new File([bytes], 'a.pdf')]]);
    expect(textOf(body)).toContain(
      VARIANT?.startsWith('e2b')
        ? "cannot read the server's disk"
        : JSON.stringify(['a.pdf', 'application/pdf', 2 * MIB, sha256(bytes)]),
    );
  });
});

describe('a returned File', () => {
  const evaluate = (expression: string) => tools.call('evaluate', { expression });

  it('is embedded where it is small, in its place in a list', async () => {
    const list = `["a", File(data="é", name="a b.txt"), File(data=b"\\0"), Image(data=b"GIF8")]`;
    expect((await evaluate(list)).content).toMatchObject([
      { type: 'text', text: 'a' },
      { resource: { uri: 'mcp-box:///a%20b.txt', mimeType: 'text/plain', text: 'é' } },
      { resource: { mimeType: 'application/octet-stream', blob: 'AA==' } },
      { type: 'image' },
    ]);
  });

  it('follows the JSON that describes it, from inside a model', async () => {
    const mail = { subject: 'Hi', attachment: { name: 'sales.csv', text: CSV } };
    expect(await tools.call('forward', { mail })).toMatchObject({
      structuredContent: { attachment: { name: 'sales.csv', mimeType: 'text/csv', size: 21 } },
      content: [{ type: 'text' }, { resource: { text: CSV } }],
    });
  });

  it.each([
    ['File("missing.csv")', 'FileNotFoundError'],
    ['File(".")', 'not a regular file'],
    ['File(b"abc")', 'either path='],
  ])('%s fails', async (expression, reason) => {
    expect(await tools.failure('evaluate', { expression })).toContain(reason);
  });

  it('is a link where it is large, which no browser renders', async () => {
    const name = '../<é>"\r\nX: 1.html';
    const [block] = await blocks('echo', { data: { name, content: BINARY.toString('base64') } });
    expect(block).toMatchObject({ type: 'resource_link', mimeType: 'text/html', size: 200_000 });
    const response = await fetch(block.uri);
    expect(Buffer.from(await response.arrayBuffer()).equals(BINARY)).toBe(true);
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': expect.stringMatching(/^attachment; filename="<.>\\"__X: 1.html"/),
      'content-security-policy': expect.stringContaining('sandbox'),
      'x-content-type-options': 'nosniff',
    });
  });

  it('stays with its own call, among many on one worker', async () => {
    const letters = [...'abcdefgh'];
    const links = await Promise.all(
      letters.map((letter) => blocks('repeat', { letter, size: 150_000 })),
    );
    const got = await Promise.all(links.map(async ([{ uri }]) => sha256(await bytesAt(uri))));
    expect(got).toEqual(letters.map((letter) => sha256(letter.repeat(150_000))));
  });

  it('can be read as a resource, and in parts past the limit of a result', async () => {
    const small = await client().readResource({ uri: (await link()).uri });
    expect(small.contents).toMatchObject([{ blob: Buffer.alloc(100_000).toString('base64') }]);

    const expression = 'File(data=bytes(range(251)) * 5000)';
    const [{ uri }] = await blocks('evaluate', { expression });
    await expect(client().readResource({ uri })).rejects.toThrow(`starting with ${uri}?offset=0`);
    const parts: Buffer[] = [];
    for (let next = `${uri}?offset=0`; next;) {
      const [part] = (await client().readResource({ uri: next })).contents as any[];
      parts.push(Buffer.from(part.blob, 'base64'));
      next = part._meta['mcp-box/file'].next;
    }
    expect([parts.length, sha256(Buffer.concat(parts))]).toEqual([3, sha256(await bytesAt(uri))]);
  });

  it('is a local file and a resource for a client over stdio', async () => {
    const stdio = await box().connect('stdio-2026');
    const { content } = await stdio.callTool({ name: 'make', arguments: { size: 70_000 } });
    const [{ uri }] = content as any[];
    expect(readFileSync(fileURLToPath(uri))).toHaveLength(70_000);
    expect((await stdio.readResource({ uri })).contents).toHaveLength(1);
    await stdio.close();
  });

  it('exists only for its caller, and ends with the key', async () => {
    const [owner, other] = [
      await box().must('POST', '/keys', { name: 'owner', tools: ['make'] }),
      await box().must('POST', '/keys', { name: 'other', tools: ['*'] }),
    ];
    const args = { size: 70_000, name: 'private' };
    const [{ uri }] = (await box().must('POST', '/call/make', args, { key: owner.key })).content;
    const unknown = uri.replace(/[\da-f]{32}/, '0'.repeat(32));
    const answers = async (link: string, key?: string) => {
      const mcp = await box().connect('http-2026', { key });
      const onMcpPort = link.replace(`${box().adminPort}/api/v1`, `${box().mcpPort}`);
      const all = [
        String(await bytesAt(link, key)),
        String(await bytesAt(onMcpPort, key)),
        (await fetch(link, { method: 'DELETE', headers: bearer(key) })).status,
        await mcp.readResource({ uri: link }).catch(({ message }) => message.replace(link, '')),
        textOf(await mcp.callTool({ name: 'inspect', arguments: { data: link } })),
      ];
      expect(all[2]).toBe(404);
      return all;
    };
    for (const key of [other.key, box().adminKey, undefined]) {
      expect(await answers(uri, key)).toEqual(await answers(unknown, key));
    }
    expect(await bytesAt(uri, owner.key)).toHaveLength(70_000);
    await box().must('DELETE', `/keys/${owner.id}`);
    await noLongerStored(box(), 'private');
  });
});

it('keeps the content of files out of the call log', async () => {
  const [text, content] = ['confidential', Buffer.from('confidential').toString('base64')];
  await tools.call('several', { files: [{ name: 'logged.txt', text }, content], n: 41 });
  await tools.call('several', { files: JSON.stringify([content.repeat(2000)]) });
  await tools.call('several', { files: [`${content}!`], n: 42 });
  await eventually(async () => {
    const log = JSON.stringify(await box().must('GET', '/calls?tool=several'));
    expect(log).toMatch(/"n":42.*logged\.txt/);
    expect(log).not.toMatch(new RegExp(`${text}|${content.slice(0, 8)}`));
  });
});

describe('mcp-box call', () => {
  const { cwd, run, ok, write } = useCommands(box);

  it('sends @FILE to a File, and as text to anything else', async () => {
    write('sales "1".csv', CSV);
    const words = ['files=@sales "1".csv', 'files=@-', 'cover=@sales "1".csv', 'tags=@ada', 'n=3'];
    const printed = await ok(['call', 'several', ...words], { input: 'piped' });
    expect(JSON.parse(printed)).toEqual([[CSV, 'piped'], 'sales "1".csv', ['@ada'], 3]);
  });

  it('says what is wrong with a file', async () => {
    const [missing, bare] = await Promise.all([
      run(['call', 'inspect', 'data=@none.csv']),
      run(['call', 'inspect', 'data=sales.csv']),
    ]);
    expect(missing).toMatchObject(refusal(1, 'none.csv: there is no such file'));
    expect(bare).toMatchObject(refusal(2, 'write data=@sales.csv'));
  });

  it('saves returned files without replacing, following or hiding any', async () => {
    const directory = join(cwd, 'out');
    mkdirSync(directory);
    symlinkSync('../elsewhere', join(directory, 'a.txt'));
    const expression = `[File(data="1", name="a.txt"), File(data="2" * 70000, name="../.profile")]`;
    await ok(['call', 'evaluate', `expression=${expression}`], { cwd: directory });
    expect(readdirSync(directory).sort()).toEqual(['_.profile', 'a-2.txt', 'a.txt']);
    expect(readFileSync(join(directory, 'a-2.txt'), 'utf8')).toBe('1');
    expect(readFileSync(join(directory, '_.profile'))).toHaveLength(70_000);
    await noLongerStored(box(), '.profile');
  });

  it('saves one where --save says', async () => {
    writeFileSync(join(cwd, 'in.bin'), BINARY);
    await ok(['call', 'echo', 'data=@in.bin', '--save', 'copy.bin']);
    expect(readFileSync(join(cwd, 'copy.bin')).equals(BINARY)).toBe(true);
  });
});
