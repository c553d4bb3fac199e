import { idAt, newEntryId } from '../../src/storage/logs/entry-id';
import type { Store } from '../../src/storage/store';

const ALL = { filter: {}, limit: 10_000 };

/** What the call log and audit trail of every `Store` must do. */
export function describeLogs(open: () => Store | Promise<Store>) {
  describe('its logs', () => {
    it('merge what several processes add, newest first, by filter and by page', async () => {
      const writers = [(await open()).callLog, (await open()).callLog];
      const entries = [...'abcdef'].map((text, index) => ({
        id: newEntryId(),
        tool: index < 4 ? 'x' : 'y',
        arguments: { tool: 'y', text },
      }));
      for (const [index, entry] of entries.entries()) await writers[index % 2]!.append([entry]);
      const { callLog: calls, audit } = await open();
      expect(await calls.query(ALL)).toEqual(entries.toReversed());
      expect(await calls.query({ ...ALL, filter: { tool: 'y' } })).toEqual([
        entries[5],
        entries[4],
      ]);
      expect(await calls.query({ filter: {}, before: entries[4]!.id, limit: 2 })).toEqual([
        entries[3],
        entries[2],
      ]);
      expect(await calls.query({ ...ALL, after: entries[4]!.id })).toEqual([entries[5]]);
      expect(await calls.query({ ...ALL, after: idAt(Date.now() + 1000) })).toEqual([]);
      expect(await audit.query(ALL)).toEqual([]);
    });

    it('find the entries that have each word in part of a field, in any case', async () => {
      const { audit } = await open();
      const entries = [
        { action: 'key.create', target: 'key_1', details: { name: 'Ünal\'s "Laptop" 100%' } },
        { action: 'key.revoke', target: 'key_1', details: { name: 'laptop' } },
        // These pass the prefilter, and fill more than a page of it.
        ...Array.from({ length: 250 }, () => ({ details: { policy: { name: 'laptop' } } })),
      ].map((fields) => ({ id: newEntryId(), ...fields }));
      await audit.append(entries as any);
      const find = (text: string, limit = 10) =>
        audit.query({ filter: {}, searches: [{ text, fields: ['action', 'name'] }], limit });
      expect(await find('APTO')).toEqual([entries[1], entries[0]]);
      expect(await find('apto', 1)).toEqual([entries[1]]);
      for (const text of ['lap creat', 'ü', '"laptop"', '0%', "ÜNAL'S"])
        expect([text, await find(text)]).toEqual([text, [entries[0]]]);
      for (const text of ['key_1', 'l.ptop', 'l_ptop', 'l%p', '(\\'])
        expect([text, await find(text)]).toEqual([text, []]);
    });

    it('take more entries at once than one SQL statement has parameters for', async () => {
      const { audit } = await open();
      const entries = Array.from({ length: 17_000 }, () => ({ id: newEntryId() }));
      await audit.append(entries as any);
      expect(await audit.query({ ...ALL, limit: 20_000 })).toHaveLength(entries.length);
    });

    it('drop the oldest entries past a size, and all past an age', async () => {
      const calls = (await open()).callLog;
      const entries = Array.from({ length: 30 }, () => ({
        id: newEntryId(),
        output: 'x'.repeat(100_000),
      }));
      for (const entry of entries) await calls.append([entry]);
      await calls.prune({ days: 1, bytes: 1_000_000 });
      const kept = (await calls.query(ALL)).map(({ id }) => id).reverse();
      expect(kept.length).toBeGreaterThanOrEqual(10);
      expect(kept.length).toBeLessThanOrEqual(16);
      expect(kept).toEqual(entries.slice(-kept.length).map(({ id }) => id));
      await calls.prune({ days: -1, bytes: 1_000_000 });
      expect(await calls.query(ALL)).toEqual([]);
    });
  });
}
