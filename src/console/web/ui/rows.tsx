import type { VNode } from 'preact';
import { useAddButton } from './add-button';
import { Button, Control } from './controls';

interface Props<Key extends string> {
  noun: string;
  /** The placeholder of each column. */
  columns: Record<Key, string>;
  rows: readonly Record<Key, string>[];
  onChange: (rows: Record<Key, string>[]) => void;
}

/** Edits a list of small records of texts. */
export function Rows<Key extends string>({ noun, columns, rows, onChange }: Props<Key>): VNode {
  const keys = Object.keys(columns) as Key[];
  const blank = Object.fromEntries(keys.map((key) => [key, ''])) as Record<Key, string>;
  const adding = useAddButton(noun, () => onChange([...rows, blank]));
  const remove = (index: number): void => {
    adding.focus();
    onChange(rows.toSpliced(index, 1));
  };
  return (
    <div class="rows">
      {rows.length > 0 && (
        <div class="column-names hint" aria-hidden="true">
          {keys.map((key) => (
            <span>{key}</span>
          ))}
        </div>
      )}
      {rows.map((row, index) => (
        <div key={index}>
          {keys.map((key) => (
            <Control
              mono
              aria-label={`${key} of ${noun} ${index + 1}`}
              placeholder={columns[key]}
              value={row[key]}
              onChange={(text) => onChange(rows.with(index, { ...row, [key]: text }))}
            />
          ))}
          <Button
            kind="quiet"
            icon="close"
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => remove(index)}
          />
        </div>
      ))}
      {adding.render()}
    </div>
  );
}
