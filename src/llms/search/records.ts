import type { Database } from 'node-sqlite3-wasm';

const SCHEMA = `
  CREATE TABLE records(id INTEGER PRIMARY KEY, value TEXT);
  CREATE TABLE lookups(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID`;

export interface RecordsWriter {
  /** Returns the record's id. Ids count from 0, as those of the ranked passages do. */
  append(value: unknown): number;
  setIfAbsent(kind: string, key: string, value: unknown): void;
  finish(): void;
}

/**
 * What a search index holds beside its ranking: a list of records, and values by key. All is JSON,
 * since the SQLite binding would cut a string at a NUL character.
 */
export class Records {
  constructor(private readonly database: Database) {}

  static create(database: Database): RecordsWriter {
    database.exec(SCHEMA);
    const append = database.prepare('INSERT INTO records VALUES (?, ?)');
    const set = database.prepare('INSERT OR IGNORE INTO lookups VALUES (?, ?)');
    let count = 0;
    return {
      append: (value) => {
        append.run([count, JSON.stringify(value)]);
        return count++;
      },
      setIfAbsent: (kind, key, value) => {
        set.run([JSON.stringify([kind, key]), JSON.stringify(value)]);
      },
      finish: () => {
        append.finalize();
        set.finalize();
      },
    };
  }

  at<Value>(id: number): Value | undefined {
    return this.select('SELECT value FROM records WHERE id = ?', id);
  }

  get<Value>(kind: string, key = ''): Value | undefined {
    return this.select('SELECT value FROM lookups WHERE key = ?', JSON.stringify([kind, key]));
  }

  private select<Value>(sql: string, key: string | number): Value | undefined {
    const row = this.database.get(sql, key);
    return row ? (JSON.parse(row.value as string) as Value) : undefined;
  }
}
