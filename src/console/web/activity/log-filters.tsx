import type { VNode } from 'preact';
import { useCallerNames } from '../access/queries';
import { callerName } from '../lib/callers';
import { useDebounced } from '../lib/hooks';
import { useParam } from '../router';
import { Search } from '../ui/controls';
import { Icon } from '../ui/icon';

/** The filters that both logs have. `by` is part of a caller's name, and `caller` is one caller's id. */
export function useLogFilter(): Record<'q' | 'by' | 'caller', string> {
  const [[q], [by], [caller]] = [useParam('q'), useParam('by'), useParam('caller')];
  return { q: useDebounced(q.trim()), by: useDebounced(by.trim()), caller };
}

function OneCaller({ id, onRemove }: { id: string; onRemove: () => void }): VNode {
  const nameOf = useCallerNames();
  return (
    <button class="button" title="Remove this filter" onClick={onRemove}>
      Caller: {nameOf(id)} <Icon name="close" />
    </button>
  );
}

export function LogFilters({ subject }: { subject: string }): VNode {
  const [q, setQ] = useParam('q');
  const [by, setBy] = useParam('by');
  const [caller, setCaller] = useParam('caller');
  return (
    <>
      <Search label={subject} value={q} onChange={setQ} />
      <Search label="Caller" value={by} onChange={setBy} />
      {caller && <OneCaller id={caller} onRemove={() => setCaller('')} />}
    </>
  );
}

export function CallerButton(props: { caller: string; caller_name?: string }): VNode {
  const [, setCaller] = useParam('caller');
  return (
    <button
      class="text-button"
      title="Show only this caller"
      onClick={() => setCaller(props.caller)}
    >
      {callerName(props.caller, props.caller_name)}
    </button>
  );
}
