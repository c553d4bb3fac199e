import { parseExactJson } from '../../src/common/exact-json';
import { removing, saving } from '../../src/storage/entries';
import type { Store, StoredUpload } from '../../src/storage/store';
import { nameConflict, NameTakenError } from '../../src/tools/name-conflict';
import { eventually } from './eventually';
import { describeJournals } from './journal-contract';

export function upload(name: string, toolName = name) {
  const tools = [{ name: toolName, inputSchema: { type: 'object' as const } }];
  const code = `# ${name}\n@mcp.tool\ndef ${toolName}(): ...\n`;
  return { name, code, owner: 'admin', declaration: { tools, pins: ['idna==3.10'] } };
}

export function add(store: Store, added: StoredUpload) {
  return store.update((current) => {
    const conflict = nameConflict(added, current.uploads);
    if (conflict) throw new NameTakenError(conflict);
    return saving(current, added);
  });
}

export function remove(store: Store, name: string) {
  return store.update((current) => removing(current, name));
}

export async function namesIn(store: Store) {
  return (await store.read()).uploads.map(({ name }) => name);
}

export interface StoreUnderTest {
  /** Opens the storage of the running test, which starts empty, as one more process would. */
  open(): Store | Promise<Store>;
  /** Leaves the storage with one entry, written without the store. */
  writeByHand(name: string, code: string): unknown;
}

/** What every `Store` must do. */
export function describeStore({ open, writeByHand }: StoreUnderTest) {
  describeJournals(open);

  describe('as a Store', () => {
    let store: Store;
    beforeEach(async () => {
      store = await open();
    });

    it('starts empty', async () => {
      expect(await store.read()).toMatchObject({ entries: [], uploads: [], oddEntries: [] });
    });

    it('gives another process all that was added, in order', async () => {
      const uploads = [
        upload('b'),
        { ...upload('__proto__'), code: '"查询"\r\n\t\\ 😀' },
        upload('a'),
      ];
      for (const each of uploads) await add(store, each);
      expect((await (await open()).read()).uploads).toEqual(uploads);
    });

    it('keeps the digits of a large integer in a schema', async () => {
      const text = '{"tools":[{"name":"t","inputSchema":{"maximum":9007199254740993}}],"pins":[]}';
      await add(store, { ...upload('t'), declaration: parseExactJson(text) as any });
      const { uploads } = await (await open()).read();
      expect(JSON.stringify(uploads[0]?.declaration)).toContain('9007199254740993');
    });

    it.each([
      ['name', upload('first', 'other'), /"first" already exists/],
      ['tool name', upload('second', 'tool'), /"tool" is taken by the upload "first"/],
    ])('refuses a taken %s and changes nothing', async (_, rival, message) => {
      await add(store, upload('first', 'tool'));
      const refusal = add(await open(), rival);
      await expect(refusal).rejects.toThrow(NameTakenError);
      await expect(refusal).rejects.toThrow(message);
      expect((await store.read()).uploads).toEqual([upload('first', 'tool')]);
    });

    it('removes an upload once, and frees its names', async () => {
      await add(store, upload('a', 'tool'));
      await add(store, upload('b'));
      expect([await remove(store, 'a'), await remove(store, 'a')]).toEqual([true, false]);
      await add(store, upload('a', 'tool'));
      expect(await namesIn(await open())).toEqual(['b', 'a']);
    });

    it('loses none of many concurrent adds', async () => {
      const names = Array.from({ length: 12 }, (_, index) => `tool${index}`);
      await Promise.all(names.map(async (name) => add(await open(), upload(name))));
      expect((await namesIn(store)).sort()).toEqual(names.sort());
    });

    it.each([
      ['name', (id: string) => upload('same', id)],
      ['tool name', (id: string) => upload(id, 'same')],
    ])('lets one of several concurrent adds have a %s', async (_, rival) => {
      const adds = [...'abcdef'].map(async (id) => add(await open(), rival(id)));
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
      await add(other, upload('a'));
      const [before] = (await store.read()).uploads;
      await add(other, upload('b'));
      expect(before?.declaration).toBeDefined();
      expect((await store.read()).uploads[0]?.declaration).toBe(before?.declaration);
    });

    it('replaces an upload in its place, with its profile', async () => {
      for (const name of ['a', 'b']) await add(store, upload(name));
      const replacement = { ...upload('a', 'other'), profile: { z: 1, a: '\0' } };
      await store.update((current) => saving(current, replacement));
      const { uploads } = await (await open()).read();
      expect(uploads).toEqual([replacement, upload('b')]);
      expect(Object.keys(uploads[0]!.profile as object)).toEqual(['z', 'a']);
    });

    it('keeps records by kind and id, until they are deleted', async () => {
      const records = [
        { kind: 'keys', id: 'b', value: { n: 1 } },
        { kind: 'keys', id: 'a', value: ['查询'] },
        { kind: 'secrets', id: 'a', value: 'other' },
      ] as const;
      await store.update(() => ({ records }));
      const { reader } = await open();
      expect([...(await reader.records('keys'))]).toEqual([
        ['a', ['查询']],
        ['b', { n: 1 }],
      ]);
      await store.update(() => ({ records: [{ kind: 'keys', id: 'a' }] }));
      expect(await reader.recordIds('keys')).toEqual(['b']);
      expect(await reader.record('secrets', 'a')).toBe('other');
      expect(await reader.record('secrets', '../keys/b\0')).toBeUndefined();
    });

    it('lets edits of one record take turns', async () => {
      const count = async (store: Store) =>
        store.update(async (_, reader) => {
          const value = Number((await reader.record('server', 'count')) ?? 0) + 1;
          return { records: [{ kind: 'server', id: 'count', value }] };
        });
      await Promise.all([...'abcdef'].map(async () => count(await open())));
      expect(await store.reader.record('server', 'count')).toBe(6);
    });

    it('has told its listeners of what others wrote, once it has caught up', async () => {
      let calls = 0;
      store.onChange(() => calls++);
      const other = await open();
      for (const name of 'abcde') {
        await store.catchUp();
        calls = 0;
        await add(other, upload(name));
        await store.catchUp();
        expect(calls).toBeGreaterThan(0);
      }
    });

    it('tells a late listener of a change that was announced before it came', async () => {
      await add(await open(), upload('a'));
      await store.catchUp();
      const listener = jest.fn();
      store.onChange(listener);
      expect(listener).toHaveBeenCalled();
    });

    it('has told its listeners of its own change, where asked to', async () => {
      let seen: string[] | undefined;
      store.onChange(async () => (seen = await namesIn(store)));
      await store.updateAndCatchUp((current) => saving(current, upload('a')));
      expect(seen).toEqual(['a']);
    });

    it('tells a listener of the adds and removals of another process', async () => {
      let seen: string[] | undefined;
      store.onChange(async () => (seen = await namesIn(store)));
      const other = await open();
      await add(other, upload('a'));
      await eventually(() => expect(seen).toEqual(['a']));
      await remove(other, 'a');
      await eventually(() => expect(seen).toEqual([]));
    });
  });
}
