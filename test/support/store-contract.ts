import { z } from 'zod';
import { parseExactJson } from '../../src/common/exact-json';
import type { Store } from '../../src/storage/store';
import { nameConflict, NameTakenError } from '../../src/tools/publishing/name-conflict';
import { eventually } from './eventually';
import { describeLogs } from './log-contract';

export function upload(name: string, toolName = name) {
  const tools = [{ name: toolName, inputSchema: { type: 'object' as const } }];
  const code = `# ${name}\n@mcp.tool\ndef ${toolName}(): ...\n`;
  return { name, code, owner: 'admin', declaration: { tools, pins: ['idna==3.10'] } };
}

export function add(store: Store, added: any) {
  return store.transaction(async (tx) => {
    const conflict = nameConflict(added, await store.uploads.list(tx));
    if (conflict) throw new NameTakenError(conflict);
    store.uploads.save(added, tx);
  });
}

export function save(store: Store, saved: any) {
  return store.transactionAndCatchUp((tx) => store.uploads.save(saved, tx));
}

export function remove(store: Store, name: string) {
  return store.transaction(async (tx) => {
    const found = await store.uploads.find(name, tx);
    if (found) await store.uploads.remove(found, tx);
    return found !== undefined;
  });
}

/** Without the metadata, which the repository fills in where an entry has none. */
export async function uploadsIn(store: Store) {
  return (await store.uploads.list()).map((each) => ({ ...each, metadata: undefined }));
}

export async function namesIn(store: Store) {
  return (await store.uploads.list()).map(({ name }) => name);
}

export interface StoreUnderTest {
  /** Opens the storage of the running test, which starts empty, as one more process would. */
  open(): Store | Promise<Store>;
  /** Leaves the storage with one entry, written without the store. */
  writeByHand(name: string, code: string): unknown;
}

/** What every `Store` must do. */
export function describeStore({ open, writeByHand }: StoreUnderTest) {
  describeLogs(open);

  describe('as a Store', () => {
    let store: Store;
    beforeEach(async () => {
      store = await open();
    });

    it('starts empty', async () => {
      expect(await store.uploads.scan()).toEqual({ uploads: [], problems: [] });
    });

    it('gives another process all that was added, in order', async () => {
      const uploads = [
        upload('b'),
        { ...upload('__proto__'), code: '"查询"\r\n\t\\ 😀' },
        upload('a'),
      ];
      for (const each of uploads) await add(store, each);
      expect(await uploadsIn(await open())).toEqual(uploads);
    });

    it('keeps the digits of a large integer in a schema', async () => {
      const text = '{"tools":[{"name":"t","inputSchema":{"maximum":9007199254740993}}],"pins":[]}';
      await add(store, { ...upload('t'), declaration: parseExactJson(text) as any });
      const uploads = await uploadsIn(await open());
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
      expect(await uploadsIn(store)).toEqual([upload('first', 'tool')]);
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
      expect(await uploadsIn(store)).toEqual([{ name, code }]);
      await store.uploads.saveDeclaration(code, declaration);
      expect(await uploadsIn(await open())).toEqual([{ name, code, declaration }]);
      await writeByHand(name, `${code} `);
      expect(await uploadsIn(store)).toEqual([{ name, code: `${code} ` }]);
    });

    it('returns the same declaration objects from one read to the next', async () => {
      const other = await open();
      await add(other, upload('a'));
      const [before] = await uploadsIn(store);
      await add(other, upload('b'));
      expect(before?.declaration).toBeDefined();
      expect((await uploadsIn(store))[0]?.declaration).toBe(before?.declaration);
    });

    it('replaces an upload in its place, with its metadata', async () => {
      for (const name of ['a', 'b']) await add(store, upload(name));
      const metadata = { id: 'f'.repeat(32), version: 2, z: 1, a: '\0' };
      const replacement = { ...upload('a', 'other'), metadata };
      await save(store, replacement);
      const uploads = await (await open()).uploads.list();
      expect(uploads).toEqual([replacement, expect.objectContaining(upload('b'))]);
      expect(Object.keys(uploads[0]!.metadata)).toEqual(['id', 'version', 'z', 'a']);
    });

    it('keeps records by kind and id, until they are deleted', async () => {
      const [keys, secrets] = ['keys', 'secrets'].map((kind) => store.records(kind, z.unknown()));
      const other = await open();
      await other.transaction((tx) => {
        other.records('keys', z.unknown()).save('b', { n: 1 }, tx);
        other.records('keys', z.unknown()).save('a', ['查询'], tx);
        other.records('secrets', z.unknown()).save('a', 'other', tx);
      });
      expect([...(await keys!.all())]).toEqual([
        ['a', ['查询']],
        ['b', { n: 1 }],
      ]);
      await store.transaction((tx) => keys!.delete('a', tx));
      expect(await keys!.ids()).toEqual(['b']);
      expect(await secrets!.find('a')).toBe('other');
      expect(await secrets!.find('../keys/b\0')).toBeUndefined();
    });

    it('keeps a record that does not fit its schema, and returns it to no service', async () => {
      await store.transaction((tx) => store.records('keys', z.string()).save('odd', 'text', tx));
      const numbers = store.records('keys', z.number());
      expect([await numbers.ids(), await numbers.find('odd'), await numbers.all()]).toEqual([
        ['odd'],
        undefined,
        new Map(),
      ]);
    });

    it('stores a change together with its audit entry, or neither', async () => {
      const keys = store.records('keys', z.number());
      const change = (id: string, fails: boolean) =>
        store.transaction((tx) => {
          keys.save(id, 1, tx);
          tx.audit({ id: 'admin' }, 'key.create', id);
          if (fails) throw new RangeError('refused');
        });
      await change('kept', false);
      await expect(change('lost', true)).rejects.toThrow(RangeError);
      expect(await keys.ids()).toEqual(['kept']);
      expect(await store.audit.query({ filter: {}, limit: 5 })).toMatchObject([{ target: 'kept' }]);
    });

    it('lets transactions on one record take turns', async () => {
      const counts = (store: Store) => store.records('server', z.number());
      const count = (store: Store) =>
        store.transaction(async (tx) =>
          counts(store).save('count', ((await counts(store).find('count', tx)) ?? 0) + 1, tx),
        );
      await Promise.all([...'abcdef'].map(async () => count(await open())));
      expect(await counts(store).find('count')).toBe(6);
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
      await save(store, upload('a'));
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
