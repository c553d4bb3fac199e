import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { eventually } from '../../../test/support/eventually';
import {
  add,
  describeStore,
  namesIn,
  remove,
  save,
  upload,
  uploadsIn,
} from '../../../test/support/store-contract';
import { readSettings } from '../../config/settings';
import { StoreUnavailableError } from '../store.errors';
import { FileStore } from './file.store';

let home: string, path: string, declarations: string;
const opened: FileStore[] = [];

function open() {
  const store = new FileStore(readSettings({ MCP_BOX_HOME: home }));
  opened.push(store);
  return store;
}

function write(text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

const entry = (name: string, code = 'pass') => ({ mcp_tool_name: name, mcp_tool_code: code });
const fileText = () => fs.readFileSync(path, 'utf8');

beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), 'mcp-box-store-'));
  path = join(home, 'config', 'mcp-tool.json');
  declarations = join(home, 'data', 'declarations');
});

afterEach(async () => {
  await Promise.all(opened.splice(0).map((store) => store.close()));
  fs.rmSync(home, { recursive: true });
});

describeStore({
  open,
  writeByHand: (name, code) => write(JSON.stringify([entry(name, code)])),
});

describe('the file', () => {
  it('is written for people to read, with nothing left beside it', async () => {
    await add(open(), { ...upload('a'), code: '查询' });
    expect(fileText()).toBe(
      '[\n  {\n    "mcp_tool_name": "a",\n    "mcp_tool_code": "查询",\n    "user_id": "admin"\n  }\n]\n',
    );
    expect(fs.readdirSync(dirname(path))).toEqual(['mcp-tool.json']);
  });

  it('is not rewritten by a read, a declaration or a refused change', async () => {
    const text = `\ufeff${JSON.stringify([entry('a')])}\r\n`;
    write(text);
    const store = open();
    await store.uploads.scan();
    await store.uploads.saveDeclaration('pass', upload('a').declaration);
    await remove(store, 'absent');
    await expect(add(store, upload('a'))).rejects.toThrow('already exists');
    expect(fileText()).toBe(text);
  });

  it('keeps unknown keys and odd entries through every write, and reports the odd ones', async () => {
    const kept = [{ ...entry('a'), id: 'BIG' }, { mcp_tool_name: 'b' }, entry('a', '2'), null, {}];
    const text = `${JSON.stringify(kept, null, 2).replace('"BIG"', '9007199254740993')}\n`;
    write(text);
    const store = open();
    await add(store, upload('c'));
    await remove(store, 'c');

    expect(fileText()).toBe(text);
    expect(await store.uploads.scan()).toMatchObject({
      uploads: [{ name: 'a', code: 'pass' }],
      problems: [
        /^Entry 2 .*"b" needs its code/,
        /^Entry 3 .*entry 1 already has the name "a"/,
        /^Entry 4 .*must be an object/,
        /^Entry 5 .*needs a name/,
      ].map((pattern) => expect.stringMatching(pattern)),
    });
  });

  it('stays a symlink, even one that led nowhere, and keeps its mode', async () => {
    const target = join(home, 'shared.json');
    fs.mkdirSync(dirname(path));
    fs.symlinkSync('../shared.json', path);
    await add(open(), upload('a'));
    fs.chmodSync(target, 0o664);
    await add(open(), upload('b'));

    expect(fs.readlinkSync(path)).toBe('../shared.json');
    expect(fs.statSync(target).mode & 0o777).toBe(0o664);
    expect(await namesIn(open())).toEqual(['a', 'b']);
  });

  it('is refused and left alone while corrupt, and served once repaired', async () => {
    const store = open();
    write('[\n  {"mcp_tool_name": oops');
    for (const attempt of [
      () => store.uploads.scan(),
      () => add(store, upload('a')),
      () => remove(store, 'a'),
    ]) {
      await expect(attempt()).rejects.toThrow(StoreUnavailableError);
      await expect(attempt()).rejects.toThrow(`${path} is corrupt: it is not valid JSON at line 2`);
    }
    expect(fileText()).toBe('[\n  {"mcp_tool_name": oops');
    write(JSON.stringify([entry('a')]));
    expect(await namesIn(store)).toEqual(['a']);
  });

  it('is named where the system cannot read it', async () => {
    fs.mkdirSync(path, { recursive: true });
    await expect(open().uploads.scan()).rejects.toThrow(`The store ${path} is unavailable: EISDIR`);
  });

  it('is announced once for a change', async () => {
    const store = open();
    await save(store, upload('a'));
    const listener = jest.fn();
    store.onChange(listener);
    listener.mockClear();
    await store.catchUp();
    expect(listener).not.toHaveBeenCalled();
  });

  it('is watched through saves in place, saves by rename, and deletion', async () => {
    const store = open();
    let seen: string[] | undefined;
    store.onChange(async () => (seen = await namesIn(store)));

    write(JSON.stringify([entry('a')]));
    await eventually(() => expect(seen).toEqual(['a']));
    fs.writeFileSync(`${path}~`, JSON.stringify([entry('b')]));
    fs.renameSync(`${path}~`, path);
    await eventually(() => expect(seen).toEqual(['b']));
    fs.rmSync(path);
    await eventually(() => expect(seen).toEqual([]));
  });
});

describe('declarations', () => {
  it.each([
    ['cut short', (text: string) => text.slice(0, 40)],
    ['altered', (text: string) => text.replace('idna', 'idnb')],
    ['replaced', () => 'null'],
  ])('count as absent when %s, and can be saved again', async (_, damage) => {
    const { declaration, ...rest } = upload('a');
    await add(open(), upload('a'));
    const file = join(declarations, fs.readdirSync(declarations)[0]!);
    fs.writeFileSync(file, damage(fs.readFileSync(file, 'utf8')));

    expect(await uploadsIn(open())).toEqual([rest]);
    await open().uploads.saveDeclaration(rest.code, declaration);
    expect(await uploadsIn(open())).toEqual([upload('a')]);
  });

  it('go with the last upload that has their code', async () => {
    write(JSON.stringify([entry('a'), entry('b')]));
    const store = open();
    await store.uploads.saveDeclaration('pass', upload('a').declaration);
    await remove(store, 'a');
    expect(fs.readdirSync(declarations)).toHaveLength(1);
    await remove(store, 'b');
    expect(fs.readdirSync(declarations)).toEqual([]);
  });

  it('are written first: no entry appears where that fails', async () => {
    fs.writeFileSync(dirname(declarations), 'not a directory');
    await expect(add(open(), upload('a'))).rejects.toThrow(StoreUnavailableError);
    expect(await namesIn(open())).toEqual([]);
  });
});
