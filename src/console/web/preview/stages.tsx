import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { timeSpan } from '../lib/format';
import { useServerNow } from '../lib/hooks';
import { Button } from '../ui/controls';
import { Icon } from '../ui/icon';

export interface Stage {
  readonly text: string;
  readonly done?: number;
}

export function Stages(props: { stages: readonly Stage[]; onCancel: () => void }): VNode {
  const stages = props.stages.length > 0 ? props.stages : [{ text: 'Waiting for the server' }];
  const now = useServerNow(1000);
  const [startedAt] = useState(now);
  return (
    <>
      <ol class="stages" aria-live="polite">
        {stages.map(({ text, done }, index) =>
          index < stages.length - 1 ? (
            <li class="muted">
              <Icon name="check" />
              {text}
            </li>
          ) : (
            <li>
              <span class="spinner" />
              {text}
              {done !== undefined && <progress aria-label={text} value={done} />}
            </li>
          ),
        )}
      </ol>
      <footer>
        <span class="hint footer-note">{timeSpan(Math.round((now - startedAt) / 1000))}</span>
        <Button onClick={props.onCancel}>Cancel</Button>
      </footer>
    </>
  );
}
