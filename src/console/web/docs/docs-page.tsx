import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import type { Source, SourceStatus } from '../../../llms/sources/source';
import { callForData } from '../lib/api';
import { useAction, useLoad } from '../lib/hooks';
import { useFields } from '../lib/use-fields';
import { Button, Field } from '../ui/controls';
import { confirm, FormDialog } from '../ui/dialog';
import { Await, Badge, Empty, Problem } from '../ui/feedback';
import { type Column, PageHead, Table } from '../ui/layout';
import { ToolsetOff } from '../ui/toolset-off';
import { DocSearch } from './doc-search';

const TONES = { ok: 'good', unavailable: 'bad', stub: 'warn' } as const;
const ABOUT = 'Current documentation for agents, from sites that publish an llms.txt.';

type Listing = { sources: (Source & SourceStatus)[] };

function AddSourceDialog(props: { onAdded: () => void; onClose: () => void }): VNode {
  const [source, bind] = useFields({ domain: '', covers: '' });
  const submit = (): Promise<void> => callForData('llms_add_source', source).then(props.onAdded);
  return (
    <FormDialog title="Add a source" verb="Add source" submit={submit} onClose={props.onClose}>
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

function Docs(): VNode {
  const listing = useLoad(() => callForData<Listing>('llms_list_sources'), []);
  const [adding, setAdding] = useState(false);
  const [refreshing, removing] = [useAction(), useAction()];
  const refresh = async (): Promise<void> =>
    listing.set(await callForData('llms_list_sources', { refresh: true }));
  const remove = async (domain: string): Promise<void> => {
    const text = 'Searches will no longer cover it.';
    if (!(await confirm({ title: `Remove ${domain}?`, text, verb: 'Remove' }))) return;
    await callForData('llms_remove_source', { domain });
    listing.reload();
  };
  const columns: Column<Source & SourceStatus>[] = [
    {
      title: 'Source',
      class: 'fill',
      cell: ({ domain, covers, state, detail }) => (
        <span class="two-lines">
          <strong>{domain}</strong>
          <span class="muted" title={detail}>
            {state === 'ok' ? covers : detail}
          </span>
        </span>
      ),
    },
    { title: 'Status', cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
    {
      title: '',
      class: 'end',
      cell: (source) =>
        source.default ? (
          <span class="muted">Built in</span>
        ) : (
          <Button
            kind="quiet"
            label={`Remove ${source.domain}`}
            onClick={() => removing.run(() => remove(source.domain))}
          >
            Remove
          </Button>
        ),
    },
  ];
  return (
    <>
      <PageHead title="Docs" about={ABOUT}>
        <Button icon="refresh" busy={refreshing.busy} onClick={() => refreshing.run(refresh)}>
          Check all
        </Button>
        <Button kind="primary" icon="plus" onClick={() => setAdding(true)}>
          Add source
        </Button>
      </PageHead>
      <Problem error={refreshing.error ?? removing.error} />
      <Await loaded={listing}>
        {({ sources }) =>
          sources.length === 0 ? (
            <Empty icon="docs" title="No sources yet">
              Add a site that publishes an <code>llms.txt</code>, and agents can search and read it.
            </Empty>
          ) : (
            <>
              <DocSearch domains={sources.map(({ domain }) => domain)} />
              <h2 class="section-title">Sources</h2>
              <Table items={sources} keyOf={({ domain }) => domain} columns={columns} />
            </>
          )
        }
      </Await>
      {adding && <AddSourceDialog onAdded={listing.reload} onClose={() => setAdding(false)} />}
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
