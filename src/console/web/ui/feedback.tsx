import { signal } from '@preact/signals';
import type { UseQueryResult } from '@tanstack/preact-query';
import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { clockTime } from '../lib/format';
import { reloads } from '../lib/queries';
import { Button } from './controls';
import { Icon, type IconName } from './icon';

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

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

/** Why an action failed. It scrolls into view, so that a failure never looks like a success. */
export function Problem({ error }: { error?: Error | null }): VNode | null {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void element.current?.scrollIntoView({ block: 'nearest' }), [error?.message]);
  if (!error) return null;
  return (
    <div ref={element} class="notice bad" role="alert">
      {error.message}
    </div>
  );
}

/** Why a query failed, and how old the data on the page is. */
export function QueryFailure({ query }: { query: UseQueryResult }): VNode | null {
  const { data, error, isFetching, dataUpdatedAt, refetch } = query;
  if (!error) return null;
  const loadedAt = clockTime(new Date(dataUpdatedAt).toISOString());
  return (
    <div class="notice bad stale" role="alert">
      <span>
        {error.message}
        {data !== undefined && ` What you see is from ${loadedAt}.`}
      </span>
      <Button busy={isFetching} onClick={() => void refetch()}>
        Try again
      </Button>
    </div>
  );
}

/** Shows what was loaded, or that it is on its way, or why it did not come. */
export function Await<Value>(props: {
  query: UseQueryResult<Value>;
  children: (value: Value) => ComponentChildren;
}): VNode {
  const { data, error, isFetching, isPlaceholderData } = props.query;
  // It answers an earlier search, or predates an action.
  const isOutdated = isPlaceholderData || (isFetching && reloads.value > 0);
  return (
    <>
      <QueryFailure query={props.query} />
      {isOutdated && data !== undefined && !error && (
        <div class="updating">
          <span class="spinner" /> Updating
        </div>
      )}
      {data !== undefined ? props.children(data) : !error && <Loading />}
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

type EmptyProps = RenderableProps<{ icon: IconName; title: string; action?: VNode }>;

export function Empty(props: EmptyProps): VNode {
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

export function ToolsetOff({ toolset, icon }: { toolset: string; icon: IconName }): VNode {
  return (
    <Empty icon={icon} title="Switched off on this server">
      Add <code>{toolset}</code> to <code>MCP_BOX_TOOLSETS</code>, and restart the server.
    </Empty>
  );
}

const TOAST_MS = 3500;
const shown = signal<{ text: string }>();

export function toast(text: string): void {
  const message = { text };
  shown.value = message;
  setTimeout(() => shown.value === message && (shown.value = undefined), TOAST_MS);
}

export function Toast(): VNode {
  const message = shown.value;
  return <div role="status">{message && <div class="toast">{message.text}</div>}</div>;
}
