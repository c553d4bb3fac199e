import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { number } from '../lib/format';
import { type Paged, useAction, type Work } from '../lib/queries';
import { Button } from './controls';
import { Await, Problem } from './feedback';

type Cell<Item> = (item: Item) => ComponentChildren;
export type Column<Item> = Readonly<{ title: string; classes: string; cell: Cell<Item> }>;

/** Of the classes, `fill` takes the spare width, and `end` is aligned right. */
export function column<Item>(title: string, classes: string, cell: Cell<Item>): Column<Item> {
  return { title, classes, cell };
}

/** `of` names the row for screen readers. */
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

const ShowInRow = createContext<(error?: Error) => void>(() => undefined);

/** A row's button that is busy while its action runs. A failure is shown under the row. */
export function RowAction(props: { verb: string; of: string; action: Work }): VNode {
  const { busy, error, run } = useAction();
  const show = useContext(ShowInRow);
  useEffect(() => show(error), [error, busy]);
  return <RowButton {...props} busy={busy} onClick={() => run(props.action)} />;
}

function Row<Item>({ item, columns }: { item: Item; columns: readonly Column<Item>[] }): VNode {
  const [error, setError] = useState<Error>();
  return (
    <ShowInRow.Provider value={setError}>
      <tr>
        {columns.map(({ title, cell, classes }) => (
          <td class={classes} data-label={title}>
            {cell(item)}
          </td>
        ))}
      </tr>
      {error && (
        <tr class="row-note">
          <td colSpan={columns.length}>
            <Problem error={error} />
          </td>
        </tr>
      )}
    </ShowInRow.Provider>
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
            <Row key={item[keyField]} item={item} columns={columns} />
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
      <Await query={props.paged}>{({ items }) => <Table {...props} items={items} />}</Await>
      <Pager paged={props.paged} />
    </>
  );
}

export function Pager<Item>({ paged }: { paged: Paged<Item> }): VNode | null {
  const { data: value, offset, previous, next } = paged;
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
