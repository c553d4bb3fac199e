import type { ComponentChildren, VNode } from 'preact';
import type { Loaded } from '../lib/hooks';
import { Shared, useShared } from '../lib/shared';
import { Button } from './controls';
import { Icon, type IconName } from './icon';

type Tone = 'good' | 'bad' | 'warn' | 'plain';

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function Problem({ error }: { error?: Error }): VNode | null {
  return error ? <Notice tone="bad">{error.message}</Notice> : null;
}

/** Shows what was loaded, or that it is on its way, or why it did not come. */
export function Await<Value>(props: {
  loaded: Loaded<Value>;
  children: (value: Value) => ComponentChildren;
}): VNode {
  const { value, error, reload } = props.loaded;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <span>{error.message}</span>
          <Button onClick={reload}>Try again</Button>
        </Notice>
      )}
      {value !== undefined ? props.children(value) : !error && <Loading />}
    </>
  );
}

export function Loading(): VNode {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <span class="spinner" />
    </div>
  );
}

export function Empty(props: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
  action?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      <p>{props.children}</p>
      {props.action && <div class="row">{props.action}</div>}
    </div>
  );
}

const TOAST_MS = 3500;
const shown = new Shared<{ text: string } | undefined>(undefined);

export function toast(text: string): void {
  const message = { text };
  shown.set(message);
  setTimeout(() => shown.value === message && shown.set(undefined), TOAST_MS);
}

export function Toast(): VNode {
  const message = useShared(shown);
  return <div role="status">{message && <div class="toast">{message.text}</div>}</div>;
}
