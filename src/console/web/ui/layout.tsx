import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useEffect } from 'preact/hooks';

type Link = readonly [href: string, label: string];

interface HeadProps {
  title: string;
  /** The page above this one. */
  parent?: Link;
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

export function Tabs(props: { current: string; tabs: readonly Link[] }): VNode {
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

export function Panel(props: RenderableProps<{ title: string; actions?: VNode }>): VNode {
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

/** One section of a long form, with its title beside its fields. */
export function Setting(props: RenderableProps<{ title: string; about: string }>): VNode {
  return (
    <section class="setting">
      <div>
        <h2>{props.title}</h2>
        <p class="hint">{props.about}</p>
      </div>
      <div class="stack">{props.children}</div>
    </section>
  );
}
