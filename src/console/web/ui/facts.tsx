import type { ComponentChildren, RenderableProps, VNode } from 'preact';

type Props = RenderableProps<{ of: Readonly<Record<string, ComponentChildren>> }>;

/** Labelled values. Those that are not known are left out. */
export function Facts({ of, children }: Props): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, fact]) => fact)
        .map(([term, fact]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{fact}</dd>
          </div>
        ))}
      {children}
    </dl>
  );
}
