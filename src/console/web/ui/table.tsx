import type { ComponentChildren, VNode } from 'preact';
import { number } from '../lib/format';
import type { Paged } from '../lib/hooks';
import { Button } from './controls';
import { Await } from './feedback';

type Cell<Item> = (item: Item) => ComponentChildren;
export type Column<Item> = Readonly<{ title: string; classes: string; cell: Cell<Item> }>;

/** Of the classes, `fill` takes the spare width, `end` is aligned right, and a phone leaves out `extra`. */
export function column<Item>(title: string, classes: string, cell: Cell<Item>): Column<Item> {
  return { title, classes, cell };
}

/** `of` names the row for those who cannot see it. */
export function RowButton(props: {
  verb: string;
  of: string;
  busy?: boolean;
  onClick: () => void;
}): VNode {
  const { verb, of, busy, onClick } = props;
  return (
    <Button kind="quiet" label={`${verb} ${of}`} busy={busy} onClick={onClick}>
      {verb}
    </Button>
  );
}

interface TableProps<Item> {
  items: readonly Item[];
  /** The field that tells the items apart. */
  keyField: keyof Item;
  columns: readonly Column<Item>[];
  /** Shown in place of a table with no rows. */
  empty?: ComponentChildren;
}

export function Table<Item>({
  items,
  keyField,
  columns,
  empty,
}: TableProps<Item>): ComponentChildren {
  if (items.length === 0 && empty !== undefined) return empty;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, classes }) => (
              <th class={classes}>{title || <span class="unseen">Actions</span>}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={item[keyField]}>
              {columns.map(({ cell, classes }) => (
                <td class={classes}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function PagedTable<Item>(
  props: { paged: Paged<Item> } & Omit<TableProps<Item>, 'items'>,
): VNode {
  return (
    <>
      <Await loaded={props.paged}>{({ items }) => <Table {...props} items={items} />}</Await>
      <Pager paged={props.paged} />
    </>
  );
}

export function Pager<Item>({ paged }: { paged: Paged<Item> }): VNode | null {
  const { value, offset, previous, next } = paged;
  if (!value || (!previous && !next)) return null;
  return (
    <div class="pager">
      <span class="muted">
        {number(offset + 1)}–{number(offset + value.items.length)}
        {value.total !== undefined && ` of ${number(value.total)}`}
      </span>
      <Button disabled={!previous} onClick={() => previous?.()}>
        Previous
      </Button>
      <Button disabled={!next} onClick={() => next?.()}>
        Next
      </Button>
    </div>
  );
}
