import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import type { Source, SourceStatus } from '../../../llms/sources/source';
import { callForData, callTool } from '../lib/api';
import { useFields } from '../lib/hooks';
import { useAction } from '../lib/queries';
import { Button, Control, Field, Form, Search } from '../ui/controls';
import { confirm, Dialog, FormDialog, type FormEvents } from '../ui/dialog';
import { Await, Badge, Empty, Problem, ToolsetOff } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { PageHead } from '../ui/layout';
import { column, type Column, RowButton, Table } from '../ui/table';
import { TextBlock } from '../ui/text';

const TONES = { ok: 'good', unavailable: 'bad', stub: 'warn' } as const;
const ABOUT = 'Current documentation for agents, from sites that publish an llms.txt.';

type Listing = { sources: (Source & SourceStatus)[] };

/** An entry of `llms_search`'s answer, which is written for a model. */
const HIT = /^- \[(.*?)\]\((?:<(\S+?)>|([^\s)]+))\)(?:: (.*))?\n {2}In: (.*)$/gm;

const SCOPES = [
  ['index', 'Titles'],
  ['full', 'Full text'],
] as const;

type Opened = { title: string; url: string };

function Reader({ title, url, onClose }: Opened & { onClose: () => void }): VNode {
  const page = useQuery({
    queryKey: ['docs page', url],
    queryFn: () => callTool('llms_fetch', { url }),
  });
  return (
    <Dialog wide title={title} onClose={onClose}>
      <Await query={page}>
        {({ text }) => <TextBlock label="As a model reads it" text={text} />}
      </Await>
    </Dialog>
  );
}

function Answer({ text }: { text: string }): VNode {
  const [opened, setOpened] = useState<Opened>();
  const hits = [...text.matchAll(HIT)];
  if (!hits[0]) return <TextBlock label="Answer" text={text} />;
  return (
    <>
      <div class="cards panel">
        {hits.map(([, title = '', quoted = '', url = quoted, about, place]) => (
          <button onClick={() => setOpened({ title, url })}>
            <span>
              <strong>{title}</strong>
              {about && <span>{about}</span>}
              <span class="hint">{place}</span>
            </span>
            <Icon name="chevron" />
          </button>
        ))}
      </div>
      <p class="hint description">{text.slice(text.indexOf('\n'), hits[0].index).trim()}</p>
      {opened && <Reader {...opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}

function DocSearch({ domains }: { domains: readonly string[] }): VNode {
  const [{ query, source, scope }, bind] = useFields({ query: '', source: '', scope: 'index' });
  const [answer, setAnswer] = useState<string>();
  const searching = useAction();
  const search = async (): Promise<void> => {
    if (!query.trim()) return setAnswer(undefined);
    const within = source ? { source, scope } : {};
    setAnswer((await callTool('llms_search', { query, ...within })).text);
  };
  const sources = [['', 'All sources'] as const, ...domains.map((name) => [name, name] as const)];
  return (
    <>
      <Form class="filters wide" onSubmit={() => searching.run(search)}>
        <Search label="Search the documentation" {...bind('query')} />
        <Control aria-label="Source" options={sources} {...bind('source')} />
        {source && <Control aria-label="Scope" options={SCOPES} {...bind('scope')} />}
        <Button busy={searching.busy}>Search</Button>
      </Form>
      <Problem error={searching.error} />
      {answer !== undefined && <Answer text={answer} />}
    </>
  );
}

function AddSourceDialog(events: FormEvents): VNode {
  const [source, bind] = useFields({ domain: '', covers: '' });
  const submit = (): Promise<void> => callForData('llms_add_source', source);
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

function Docs(): VNode {
  const listing = useQuery({
    queryKey: ['docs sources'],
    queryFn: () => callForData<Listing>('llms_list_sources'),
  });
  const [adding, setAdding] = useState(false);
  const [refreshing, removing] = [useAction(), useAction()];
  const refresh = (): Promise<void> => callForData('llms_list_sources', { refresh: true });
  const remove = async (domain: string): Promise<void> => {
    const text = 'Searches will no longer cover it.';
    if (!(await confirm({ title: `Remove ${domain}?`, text, verb: 'Remove' }))) return;
    await callForData('llms_remove_source', { domain });
  };
  const columns: Column<Source & SourceStatus>[] = [
    column('Source', 'fill', ({ domain, covers, state, detail }) => (
      <span class="two-lines">
        <strong>{domain}</strong>
        <span class="muted" title={detail}>
          {state === 'ok' ? covers : detail}
        </span>
      </span>
    )),
    column('Status', '', ({ state }) => <Badge tone={TONES[state]}>{state}</Badge>),
    column('', 'end', ({ domain, default: isBuiltIn }) =>
      isBuiltIn ? (
        <span class="muted">Built in</span>
      ) : (
        <RowButton verb="Remove" of={domain} onClick={() => removing.run(() => remove(domain))} />
      ),
    ),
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
      <Await query={listing}>
        {({ sources }) =>
          sources.length === 0 ? (
            <Empty icon="docs" title="No sources yet">
              Add a site that publishes an <code>llms.txt</code>, and agents can search and read it.
            </Empty>
          ) : (
            <>
              <DocSearch domains={sources.map(({ domain }) => domain)} />
              <h2 class="section-title">Sources</h2>
              <Table items={sources} keyField="domain" columns={columns} />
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
