import type { RenderableProps, VNode } from 'preact';
import { Badge, type Tone } from './feedback';
import { Time } from './text';

/** Lists of checks are polled faster while one is under way. */
export function pollInterval(items: readonly { checking: boolean }[] = []): number {
  return items.some(({ checking }) => checking) ? 700 : 3000;
}

interface HealthProps {
  /** Absent until the first check has ended. */
  last?: { tone: Tone; label: string; at: string };
  checking: boolean;
}

/** The result of a host's or a site's latest check, and its age. */
export function Health({ last, checking }: HealthProps): VNode {
  return (
    <span class="health">
      {last && <Badge tone={last.tone}>{last.label}</Badge>}
      {last && <Time at={last.at} />}
      {checking && (
        <span class="muted">
          <span class="spinner" /> Checking
        </span>
      )}
      {!last && !checking && <span class="muted">Not checked</span>}
    </span>
  );
}

/** Why a check failed, in full. */
export function Reason({ children }: RenderableProps<object>): VNode {
  return <span class="reason">{children}</span>;
}
