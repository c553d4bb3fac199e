import { DAY_MS } from '../../common/durations';
import { parseExactJson } from '../../common/exact-json';
import {
  idAt,
  type Journal,
  JOURNAL_FILTERS,
  type JournalEntry,
  type JournalFilter,
  type JournalName,
  type JournalQuery,
  type Retention,
} from '../journal';
import { escapeFor } from './encoding';
import type { Run } from './record-rows';

/** As jsonb takes them, which refuses NUL, half a surrogate pair and what the encoding lacks. */
function labelsOf(fields: JournalFilter, encoding: string): string {
  const labels = JOURNAL_FILTERS.map((key) => {
    const label = fields[key]?.replace(/[\0\p{Cs}]/gu, '\ufffd');
    return [key, label && escapeFor(encoding, label)];
  });
  return JSON.stringify(Object.fromEntries(labels));
}

export class PostgresJournal implements Journal {
  constructor(
    private readonly name: JournalName,
    private readonly run: Run,
    private readonly encoding: string,
  ) {}

  // A batch whose first attempt was committed after all may come again.
  async append(entries: readonly JournalEntry[]): Promise<void> {
    await this.sql(
      `INSERT INTO mcp_box_journal
         SELECT $1::varchar, * FROM unnest($2::varchar[], $3::jsonb[], $4::text[]) ON CONFLICT DO NOTHING`,
      entries.map(({ id }) => id),
      entries.map((entry) => labelsOf(entry, this.encoding)),
      entries.map((entry) => escapeFor(this.encoding, JSON.stringify(entry))),
    );
  }

  async query({ filter, after = '', before = '~', limit }: JournalQuery): Promise<JournalEntry[]> {
    const rows = await this.sql<{ entry: string }>(
      `SELECT entry FROM mcp_box_journal
         WHERE journal = $1 AND id > $2 AND id < $3 AND labels @> $4 ORDER BY id DESC LIMIT $5`,
      after,
      before,
      labelsOf(filter, this.encoding),
      limit,
    );
    return rows.map(({ entry }) => parseExactJson(entry) as JournalEntry);
  }

  async prune({ days, bytes }: Retention): Promise<void> {
    await this.sql(
      `DELETE FROM mcp_box_journal WHERE journal = $1 AND id < GREATEST($2, (
         SELECT id FROM (
           SELECT id, sum(octet_length(entry)) OVER (ORDER BY id DESC) AS kept
           FROM mcp_box_journal WHERE journal = $1
         ) newest WHERE kept >= $3 ORDER BY id DESC LIMIT 1))`,
      idAt(Date.now() - days * DAY_MS),
      bytes,
    );
  }

  private sql<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return this.run((manager) => manager.query<Row[]>(text, [this.name, ...values]));
  }
}
