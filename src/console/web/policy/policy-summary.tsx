import type { VNode } from 'preact';
import { isObject } from '../../../common/is-object';
import { Facts } from '../ui/facts';

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(value.some(isObject) ? '\n' : ', ');
  if (!isObject(value)) return String(value);
  return Object.entries(value)
    .map(([name, member]) => `${name}: ${textOf(member)}`)
    .join('; ');
}

/** `policy` has only the fields that differ from the default. */
export function PolicySummary({ policy }: { policy: Readonly<Record<string, unknown>> }): VNode {
  const fields = Object.entries(policy).map(
    ([field, value]) => [field, <code class="lines">{textOf(value)}</code>] as const,
  );
  if (fields.length === 0)
    return <p>The default policy: it reaches the public internet, and has no secrets.</p>;
  return <Facts of={Object.fromEntries(fields)} />;
}
