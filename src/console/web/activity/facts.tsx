import type { ComponentChildren, VNode } from 'preact';

/** Leaves out those that are not known. */
export function Facts({ of }: { of: Readonly<Record<string, ComponentChildren>> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, fact]) => fact)
        .map(([term, fact]) => (
          <div>
            <dt>{term}</dt>
            <dd>{fact}</dd>
          </div>
        ))}
    </dl>
  );
}
