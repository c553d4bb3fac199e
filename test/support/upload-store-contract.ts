import { parseExactJson } from '../../src/common/exact-json';
import { NameTakenError, type UploadStore } from '../../src/storage/upload-store';
import { eventually } from './eventually';

export function upload(name: string, toolName = name) {
  const tools = [{ name: toolName, inputSchema: { type: 'object' as const } }];
  const code = `# ${name}\n@mcp.tool\ndef ${toolName}(): ...\n`;
  return { name, code, owner: 'admin', declaration: { tools, pins: ['idna==3.10'] } };
}

export async function namesIn(store: UploadStore) {
  return (await store.read()).uploads.map(({ name }) => name);
}

export interface StoreUnderTest {
  /** Opens the storage of the running test, which starts empty, as one more process would. */
  open(): UploadStore | Promise<UploadStore>;
  /** Leaves the storage with one entry, written without the store. */
  writeByHand(name: string, code: string): unknown;
}

/** What every `UploadStore` must do. */
export function describeUploadStore({ open, writeByHand }: StoreUnderTest) {
  describe('as an UploadStore', () => {
    let store: UploadStore;
    beforeEach(async () => {
      store = await open();
    });

    it('starts empty', async () => {
      expect(await store.read()).toEqual({ uploads: [], oddEntries: [] });
    });

    it('gives another process all that was added, in order', async () => {
      const uploads = [
        upload('b'),
        { ...upload('__proto__'), code: '"查询"\r\n\t\\ 😀' },
        upload('a'),
      ];
      for (const each of uploads) await store.add(each);
      expect((await (await open()).read()).uploads).toEqual(uploads);
    });

    it('keeps the digits of a large integer in a schema', async () => {
      const text = '{"tools":[{"name":"t","inputSchema":{"maximum":9007199254740993}}],"pins":[]}';
      await store.add({ ...upload('t'), declaration: parseExactJson(text) as any });
      const { uploads } = await (await open()).read();
      expect(JSON.stringify(uploads[0]?.declaration)).toContain('9007199254740993');
    });

    it.each([
      ['name', upload('first', 'other'), /"first" already exists/],
      ['tool name', upload('second', 'tool'), /"tool" is taken by the upload "first"/],
    ])('refuses a taken %s and changes nothing', async (_, rival, message) => {
      await store.add(upload('first', 'tool'));
      const refusal = (await open()).add(rival);
      await expect(refusal).rejects.toThrow(NameTakenError);
      await expect(refusal).rejects.toThrow(message);
      expect((await store.read()).uploads).toEqual([upload('first', 'tool')]);
    });

    it('removes an upload once, and frees its names', async () => {
      await store.add(upload('a', 'tool'));
      await store.add(upload('b'));
      expect([await store.remove('a'), await store.remove('a')]).toEqual([true, false]);
      await store.add(upload('a', 'tool'));
      expect(await namesIn(await open())).toEqual(['b', 'a']);
    });

    it('loses none of many concurrent adds', async () => {
      const names = Array.from({ length: 12 }, (_, index) => `tool${index}`);
      await Promise.all(names.map(async (name) => (await open()).add(upload(name))));
      expect((await namesIn(store)).sort()).toEqual(names.sort());
    });

    it.each([
      ['name', (id: string) => upload('same', id)],
      ['tool name', (id: string) => upload(id, 'same')],
    ])('lets one of several concurrent adds have a %s', async (_, rival) => {
      const adds = [...'abcdef'].map(async (id) => (await open()).add(rival(id)));
      const refusals = (await Promise.allSettled(adds)).filter((add) => add.status === 'rejected');
      expect(refusals.map(({ reason }) => reason)).toEqual(
        Array(5).fill(expect.any(NameTakenError)),
      );
      expect(await namesIn(store)).toHaveLength(1);
    });

    it('ties a saved declaration to the exact code', async () => {
      const { name, code, declaration } = upload('a');
      await writeByHand(name, code);
      expect((await store.read()).uploads).toEqual([{ name, code }]);
      await store.saveDeclaration(code, declaration);
      expect((await (await open()).read()).uploads).toEqual([{ name, code, declaration }]);
      await writeByHand(name, `${code} `);
      expect((await store.read()).uploads).toEqual([{ name, code: `${code} ` }]);
    });

    it('returns the same declaration objects from one read to the next', async () => {
      const other = await open();
      await other.add(upload('a'));
      const [before] = (await store.read()).uploads;
      await other.add(upload('b'));
      expect(before?.declaration).toBeDefined();
      expect((await store.read()).uploads[0]?.declaration).toBe(before?.declaration);
    });

    it('tells a listener of the adds and removals of another process', async () => {
      let seen: string[] | undefined;
      store.onChange(async () => (seen = await namesIn(store)));
      const other = await open();
      await other.add(upload('a'));
      await eventually(() => expect(seen).toEqual(['a']));
      await other.remove('a');
      await eventually(() => expect(seen).toEqual([]));
    });
  });
}
