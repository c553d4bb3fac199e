import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { hasStatus } from '../lib/api';
import { Button } from '../ui/controls';

const FIELDS = {
  name: 'Name',
  roles: 'Roles',
  tools: 'Tools',
  scopes: 'Scopes',
  hosts: 'SSH hosts',
  authors: 'Authors',
  rate_limit: 'Rate limit',
  expires_at: 'Expires',
} as const;

type Value = string | number | readonly string[] | null | undefined;
type Saved = { etag: string } & Partial<Record<keyof typeof FIELDS, Value>>;

export interface Editing<Stored, Draft> {
  readonly draft: Draft;
  readonly change: (fields: Partial<Draft>) => void;
  /** What the draft began from, and what the server has now. Both are absent for a new one. */
  readonly base?: Stored;
  readonly current?: Stored;
  /** Takes the other person's changes into the fields that were left as they were. */
  readonly merge: () => void;
}

function same(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

/** A draft of a key or a role. It is saved with its base's etag, so it replaces nothing unseen. */
export function useEditing<Stored extends Saved, Draft extends object>(
  current: Stored | undefined,
  draftOf: (saved?: Stored) => Draft,
): Editing<Stored, Draft> {
  const [base, setBase] = useState(current);
  const [draft, setDraft] = useState(() => draftOf(current));
  const merge = (): void => {
    const before = draftOf(base);
    const edited = Object.entries(draft).filter(
      ([field, value]) => !same(value, before[field as keyof Draft]),
    );
    setDraft({ ...draftOf(current), ...Object.fromEntries(edited) });
    setBase(current);
  };
  const change = (fields: Partial<Draft>): void => setDraft((last) => ({ ...last, ...fields }));
  return { draft, change, base, current, merge };
}

/** The server words this refusal for a program, which would read the record again. */
export function explainStale(error: unknown): never {
  if (!hasStatus(error, 412)) throw error;
  throw new Error('Nothing was saved. Merge the other change, and then save again.');
}

function inWords(value: Value): string {
  return [value ?? []].flat().join(', ') || 'none';
}

/** Shown if the stored key or role has changed since the editing began. */
export function ChangedMeanwhile<Draft>(props: {
  noun: string;
  editing: Editing<Saved, Draft>;
}): VNode | null {
  const { base, current, merge } = props.editing;
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void element.current?.scrollIntoView({ block: 'nearest' }), [current?.etag]);
  if (!base || base.etag === current?.etag) return null;
  const fields = Object.keys(FIELDS) as (keyof typeof FIELDS)[];
  return (
    <div ref={element} class="notice warn changed-meanwhile" role="status">
      <div>
        This {props.noun} was {current ? 'changed' : 'removed'} after you opened it.
        {fields
          .filter((field) => current && !same(base[field], current[field]))
          .map((field) => (
            <p>
              {FIELDS[field]}: {inWords(base[field])} → {inWords(current?.[field])}
            </p>
          ))}
        {current && <p>If you merge, a field that you have edited too keeps your value.</p>}
      </div>
      {current && <Button onClick={merge}>Merge</Button>}
    </div>
  );
}
