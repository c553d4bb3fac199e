import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { KeyResponse } from '../../../access/keys/key.dto';
import { isObject } from '../../../common/is-object';
import type { AuditEntry } from '../../../storage/logs/audit.repository';
import { keyName } from '../access/queries';
import { callerName } from '../lib/callers';
import { clockTime, json } from '../lib/format';
import { Dialog } from '../ui/dialog';
import { Facts } from '../ui/facts';
import { Empty } from '../ui/feedback';
import { column, type Column } from '../ui/table';
import { TextBlock } from '../ui/text';
import { CallerButton, LogFilters, useLogFilter } from './log-filters';
import { LogView } from './log-view';

/** These are recorded under whoever made the call, though nobody did them. */
const BY_THE_SERVER = /^approval\.(expire|void|run|complete|interrupt)$/;
const PEOPLE = ['requested_by', 'decided_by', 'opened_by'];

const NO_CHANGES = (
  <Empty icon="activity" title="No changes yet">
    Each change to an upload, a policy, a key, a role or a secret appears here, with who made it.
  </Empty>
);
const NO_MATCH = (
  <Empty icon="search" title="No change matches">
    Each word must be part of an action, such as revoke, or of the name of what was changed.
  </Empty>
);

/** A key and a call are recorded by id, and these details name them. */
function namingDetail({ action }: AuditEntry): string | undefined {
  if (action.startsWith('key.')) return 'name';
  return /^(approval|call)\./.test(action) ? 'tool' : undefined;
}

function targetName(entry: AuditEntry): string {
  const { target, details = {} } = entry;
  const name = details[namingDetail(entry) ?? ''];
  if (typeof name !== 'string') return target;
  return keyName({ name, opened_by: details.opened_by as KeyResponse['opened_by'] });
}

function valueText(field: string, value: unknown): string {
  if (PEOPLE.includes(field) && isObject(value))
    return callerName(String(value.id), value.name as string | undefined);
  const parts = [value ?? []].flat();
  return parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join(', ');
}

function summaryOf(entry: AuditEntry): string {
  const { before, ...details } = entry.details ?? {};
  const old = isObject(before) ? before : {};
  return Object.entries({ version: entry.version, ...details })
    .flatMap(([field, value]) => {
      const [label, text] = [field.replaceAll('_', ' '), valueText(field, value)];
      if (field in old)
        return `${label}: ${valueText(field, old[field]) || 'none'} → ${text || 'none'}`;
      return text && field !== namingDetail(entry) ? `${label}: ${text}` : [];
    })
    .join(' · ');
}

function ChangeDialog({ entry, onClose }: { entry: AuditEntry; onClose: () => void }): VNode {
  const { action, target, caller, caller_name, version, details } = entry;
  const by = caller_name ? `${caller_name} (${caller})` : callerName(caller);
  const name = targetName(entry);
  const facts = {
    Target: name === target ? target : `${name} (${target})`,
    Time: new Date(entry.time).toLocaleString(),
    By: BY_THE_SERVER.test(action) ? `The server, for a call of ${by}` : by,
    Version: version,
  };
  return (
    <Dialog wide title={action} onClose={onClose}>
      <Facts of={facts} />
      {details && <TextBlock label="Details" text={json(details)} />}
    </Dialog>
  );
}

export function ChangesTab(): VNode {
  const filter = useLogFilter();
  const [opened, setOpened] = useState<AuditEntry>();
  const columns: Column<AuditEntry>[] = [
    column('Time', 'muted', ({ time }) => clockTime(time)),
    column('Change', '', ({ action }) => <code>{action}</code>),
    column('Target', 'fill', (entry) => (
      <button class="row-link inline" onClick={() => setOpened(entry)}>
        <strong>{targetName(entry)}</strong> <span class="muted">{summaryOf(entry)}</span>
      </button>
    )),
    column('By', '', (entry) =>
      BY_THE_SERVER.test(entry.action) ? (
        <span class="muted">The server</span>
      ) : (
        <CallerButton {...entry} />
      ),
    ),
  ];
  const empty = Object.values(filter).some(Boolean) ? NO_MATCH : NO_CHANGES;
  return (
    <>
      <LogView route="audit" filter={filter} columns={columns} empty={empty}>
        <LogFilters subject="Name or action" />
      </LogView>
      {opened && <ChangeDialog entry={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
