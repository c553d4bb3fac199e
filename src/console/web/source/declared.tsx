import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { count, firstLine, json, number } from '../lib/format';
import { Button } from '../ui/controls';
import { TextBlock } from '../ui/text';

export type Definition = Readonly<Record<string, unknown>>;

/** What an upload can declare, each with the field that names it. */
export const DECLARED = [
  { list: 'tools', noun: 'tool', key: 'name' },
  { list: 'prompts', noun: 'prompt', key: 'name' },
  { list: 'resources', noun: 'resource', key: 'uri' },
  { list: 'resource_templates', noun: 'resource template', key: 'uriTemplate' },
] as const;

export type Declared = Record<(typeof DECLARED)[number]['list'], readonly Definition[]>;

const FIRST_ROWS = 50;

/** The first rows of a list that may have thousands, and a button for the rest. */
export function LongList({ rows }: { rows: readonly VNode[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  return (
    <div class="items">
      {showsAll ? rows : rows.slice(0, FIRST_ROWS)}
      {!showsAll && rows.length > FIRST_ROWS && (
        <Button kind="quiet" onClick={() => setShowsAll(true)}>
          Show all {number(rows.length)}
        </Button>
      )}
    </div>
  );
}

interface ItemProps {
  name: string;
  note?: unknown;
  badge?: VNode;
  /** Rendered only while the item is open. */
  children: ComponentChildren;
}

export function Item({ name, note, badge, children }: ItemProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {badge}
        <code>{name}</code>
        {typeof note === 'string' && <span class="muted">{firstLine(note)}</span>}
      </summary>
      {isOpen && children}
    </details>
  );
}

export function DeclaredList({ upload }: { upload: Declared }): VNode {
  return (
    <>
      {DECLARED.filter(({ list }) => upload[list].length > 0).map(({ list, noun, key }) => (
        <section class="part">
          <h3>{count(upload[list].length, noun)}</h3>
          <LongList
            rows={upload[list].map((definition) => (
              <Item name={String(definition[key])} note={definition.description}>
                <TextBlock label="Definition" text={json(definition)} />
              </Item>
            ))}
          />
        </section>
      ))}
    </>
  );
}
