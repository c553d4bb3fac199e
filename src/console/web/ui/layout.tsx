import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { number } from '../lib/format';
import type { Paged } from '../lib/hooks';
import { Button } from './controls';

interface HeadProps {
  title: string;
  /** The page above this one. */
  parent?: readonly [href: string, label: string];
  about?: ComponentChildren;
  /** The page's actions. */
  children?: ComponentChildren;
}

export function PageHead({ title, parent, about, children }: HeadProps): VNode {
  useEffect(() => void (document.title = `${title} · MCP Box`), [title]);
  return (
    <header class="page-head">
      <div>
        <div class="page-title">
          {parent && <a href={parent[0]}>{parent[1]}</a>}
          <h1>{title}</h1>
        </div>
        {about && <div class="page-about">{about}</div>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}

export function Tabs(props: {
  current: string;
  tabs: readonly (readonly [href: string, label: string])[];
}): VNode {
  return (
    <nav class="tabs" aria-label="Sections">
      {props.tabs.map(([href, label]) => (
        <a href={href} aria-current={href === props.current ? 'page' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

export function Panel(props: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.actions && <div class="row">{props.actions}</div>}
      </header>
      {props.children}
    </section>
  );
}

export interface Column<Item> {
  readonly title: string;
  readonly cell: (item: Item) => ComponentChildren;
  /** `fill` takes the spare width, `end` is aligned right, and a phone leaves out `extra`. */
  readonly class?: string;
}

export function Table<Item>(props: {
  items: readonly Item[];
  keyOf: (item: Item) => string;
  columns: readonly Column<Item>[];
}): VNode {
  const { items, keyOf, columns } = props;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th class={column.class}>{column.title || <span class="unseen">Actions</span>}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map((column) => (
                <td class={column.class}>{column.cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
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
