import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import type { SourceOverview } from '../../../llms/docs.dto';
import { api } from '../lib/api';
import { runBuiltIn, withoutToolAdvice } from '../lib/built-in-tools';
import { useFields } from '../lib/hooks';
import { useGet } from '../lib/queries';
import { ActionButton } from '../ui/action-button';
import { Button, Field } from '../ui/controls';
import { confirm, FormDialog, type FormEvents } from '../ui/dialog';
import { Await, Empty, ToolsetOff } from '../ui/feedback';
import { Health, pollInterval, Reason } from '../ui/health';
import { PageHead } from '../ui/layout';
import { column, type Column, RowAction, Table } from '../ui/table';
import { DocSearch } from './doc-search';

const ABOUT = 'Current documentation for agents, from sites that publish an llms.txt.';

const STATES = {
  ok: { tone: 'good', label: 'available' },
  unavailable: { tone: 'bad', label: 'unavailable' },
  stub: { tone: 'warn', label: 'no index' },
} as const;

function AddSourceDialog(events: FormEvents): VNode {
  const [source, bind] = useFields({ domain: '', covers: '' });
  const submit = async (): Promise<void> => {
    if (!source.domain || !source.covers) throw new Error('Name the site, and say what it covers.');
    await runBuiltIn('llms_add_source', source);
  };
  return (
    <FormDialog title="Add a source" verb="Add source" submit={submit} {...events}>
      <Field
        label="Site"
        placeholder="docs.example.com"
        hint="Its llms.txt is checked first."
        required
        autofocus
        {...bind('domain')}
      />
      <Field
        label="Covers"
        hint="A few words, by which a model picks this source."
        required
        {...bind('covers')}
      />
    </FormDialog>
  );
}

/** With no source, all of them. The server keeps the results, and the list shows them. */
function checkNow(source?: string): Promise<void> {
  return api('POST', 'documentation/checks', { query: { source } });
}

async function remove(domain: string): Promise<void> {
  const text = 'Searches will no longer cover it.';
  if (await confirm({ title: `Remove ${domain}?`, text, verb: 'Remove' }))
    await runBuiltIn('llms_remove_source', { domain });
}

const COLUMNS: Column<SourceOverview>[] = [
  column('Source', 'fill', ({ domain, covers, check }) => (
    <span class="two-lines">
      <strong>{domain}</strong>
      <span class="muted">{covers}</span>
      {check?.detail && <Reason>{withoutToolAdvice(check.detail)}</Reason>}
    </span>
  )),
  column('Status', '', ({ check, checking }) => (
    <Health last={check && { ...STATES[check.state], at: check.checked_at }} checking={checking} />
  )),
  column('', 'end', ({ domain, default: isBuiltIn }) => (
    <>
      {isBuiltIn ? (
        <span class="muted">Built in</span>
      ) : (
        <RowAction verb="Remove" of={domain} action={() => remove(domain)} />
      )}
      <RowAction verb="Check" of={domain} action={() => checkNow(domain)} />
    </>
  )),
];

function Docs(): VNode {
  const listing = useGet<{ items: SourceOverview[] }>(
    'documentation/sources',
    {},
    { refetchInterval: ({ state }) => pollInterval(state.data?.items) },
  );
  const [adding, setAdding] = useState(false);
  return (
    <>
      <PageHead title="Docs" about={ABOUT}>
        <ActionButton icon="refresh" action={() => checkNow()}>
          Check all
        </ActionButton>
        <Button kind="primary" icon="plus" onClick={() => setAdding(true)}>
          Add source
        </Button>
      </PageHead>
      <Await query={listing}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon="docs" title="No sources yet">
              Add a site that publishes an <code>llms.txt</code>, and agents can search and read it.
            </Empty>
          ) : (
            <>
              <DocSearch domains={items.map(({ domain }) => domain)} />
              <h2 class="section-title">Sources</h2>
              <Table items={items} keyField="domain" columns={COLUMNS} />
            </>
          )
        }
      </Await>
      {adding && <AddSourceDialog onClose={() => setAdding(false)} />}
    </>
  );
}

export function DocsPage({ about }: { about: About }): VNode {
  if (about.toolsets.includes('llms')) return <Docs />;
  return (
    <>
      <PageHead title="Docs" about={ABOUT} />
      <ToolsetOff toolset="llms" icon="docs" />
    </>
  );
}
