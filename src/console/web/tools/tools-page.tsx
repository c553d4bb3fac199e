import type { VNode } from 'preact';
import type { About } from '../../../about/about.dto';
import { errorSummary } from '../../../common/error-summary';
import type { UploadSummary } from '../../../tools/api/uploads.dto';
import { TemplateCards } from '../add/templates';
import { ownerName } from '../lib/callers';
import { firstLine } from '../lib/format';
import { useDebounced } from '../lib/hooks';
import { usePaged } from '../lib/queries';
import { href, params, useParam } from '../router';
import type { Tool } from '../try/tool-form';
import { Search } from '../ui/controls';
import { Empty, Notice } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { PageHead, Tabs } from '../ui/layout';
import { column, type Column, PagedTable } from '../ui/table';
import { Chips, Time } from '../ui/text';
import { StatusBadge } from './status-badge';

function uploadColumns(words: string): Column<UploadSummary>[] {
  const fit = (name: string): number => Number(name.toLowerCase().includes(words.toLowerCase()));
  return [
    column('Upload', 'fill', ({ name, tools, error, warnings, source }) => (
      <a class="row-link" href={href('tools', name)}>
        <strong>{name}</strong>
        <span class="muted">
          {error
            ? errorSummary(error)
            : firstLine(warnings?.[0] ?? source ?? tools[0]?.description)}
        </span>
      </a>
    )),
    column('Tools', '', ({ tools }) => (
      <Chips names={tools.map(({ name }) => name).sort((a, b) => fit(b) - fit(a))} limit={2} />
    )),
    column('Owner', 'muted', ({ owner, owner_name }) => ownerName(owner, owner_name)),
    column('Policy', 'muted', (upload) => (upload.default_policy ? 'Default' : 'Custom')),
    column('Status', '', ({ status }) => <StatusBadge status={status} />),
    column('Saved', 'end', ({ updated_at }) => <Time at={updated_at} />),
  ];
}

const TOOL_COLUMNS: Column<Tool>[] = [
  column('Tool', 'fill', ({ name, description }) => (
    <a class="row-link" href={href('catalogue', name)}>
      <strong class="mono">{name}</strong>
      <span class="muted">{firstLine(description)}</span>
    </a>
  )),
];

function Nothing({ words }: { words: string }): VNode {
  return words ? (
    <Empty icon="search" title="Nothing matches">
      No name or description has “{words}”. Try fewer words.
    </Empty>
  ) : (
    <Empty icon="tools" title="Write your first tool" action={<TemplateCards />}>
      A tool is a Python function. Save one, and every connected client can call it, with no
      restart. Pick an example, or <a href={href('add', 'package')}>add an existing server</a>.
    </Empty>
  );
}

type ListingProps<Item> = { route: string; words: string; columns: Column<Item>[] };

function Listing<Item extends { name: string }>(props: ListingProps<Item>): VNode {
  const paged = usePaged<Item>(props.route, { q: props.words });
  const empty = !paged.isPlaceholderData && <Nothing words={props.words} />;
  return <PagedTable paged={paged} keyField="name" columns={props.columns} empty={empty} />;
}

export function ToolsPage({ catalogue, about }: { catalogue?: boolean; about: About }): VNode {
  const [typed, setTyped] = useParam('q');
  const words = useDebounced(typed.trim());
  const search = params({ q: typed });
  const problem = about.server?.sandbox.problem;
  return (
    <>
      <PageHead title="Tools" about="Your uploads, and every tool that a client can call.">
        <a class="button primary" href={href('add')}>
          <Icon name="plus" />
          Add
        </a>
      </PageHead>
      {problem && <Notice tone="warn">Uploads cannot run on this server. {problem}</Notice>}
      <div class="toolbar">
        <Tabs
          current={href(catalogue ? 'catalogue' : 'tools') + search}
          tabs={[
            [href('tools') + search, 'Uploads'],
            [href('catalogue') + search, 'All tools'],
          ]}
        />
        <Search label="Search tools" value={typed} onChange={setTyped} />
      </div>
      {catalogue ? (
        <Listing key="catalogue" route="catalogue" words={words} columns={TOOL_COLUMNS} />
      ) : (
        <Listing key="tools" route="tools" words={words} columns={uploadColumns(words)} />
      )}
    </>
  );
}
