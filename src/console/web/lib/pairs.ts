/** A row of a form with a name and a value, such as a header. */
export type Pair = Record<'name' | 'value', string>;

export function pairsOf(record: Readonly<Record<string, string>>): Pair[] {
  return Object.entries(record).map(([name, value]) => ({ name, value }));
}

/** Without the rows that were left empty. The values stay as they were typed. */
export function recordOf(rows: readonly Pair[], noun: string): Record<string, string> {
  const record = new Map<string, string>();
  for (const row of rows) {
    const name = row.name.trim();
    if (!name && !row.value.trim()) continue;
    if (!name) throw new Error(`Each ${noun} needs a name.`);
    if (record.has(name)) throw new Error(`The ${noun} ${name} is given twice.`);
    record.set(name, row.value);
  }
  return Object.fromEntries(record);
}

/** For values that are pasted, in which a space at either end is a mistake. */
export function trimmedRecordOf(rows: readonly Pair[], noun: string): Record<string, string> {
  const trimmed = rows.map(({ name, value }) => ({ name: name.trim(), value: value.trim() }));
  const empty = trimmed.find(({ name, value }) => name && !value);
  if (empty) throw new Error(`The ${noun} ${empty.name} needs a value.`);
  return recordOf(trimmed, noun);
}
