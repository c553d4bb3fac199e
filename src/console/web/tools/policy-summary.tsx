import type { VNode } from 'preact';

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(', ');
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** `policy` has only the fields that differ from the default. */
export function PolicySummary({ policy }: { policy: Readonly<Record<string, unknown>> }): VNode {
  const fields = Object.entries(policy);
  if (fields.length === 0)
    return <p>The default policy: it reaches the public internet, and has no secrets.</p>;
  return (
    <dl class="facts policy-summary">
      {fields.map(([field, value]) => (
        <div>
          <dt>{field}</dt>
          <dd class="mono">{textOf(value)}</dd>
        </div>
      ))}
    </dl>
  );
}
