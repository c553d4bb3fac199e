import { keepPreviousData, useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import type { Finding, RightsPreview, Route } from '../../../catalogue/rights/rights.dto';
import { attempt } from '../../../common/attempt';
import { ANONYMOUS_ID } from '../../../common/caller-ids';
import { api } from '../lib/api';
import { count, number } from '../lib/format';
import { useDebounced } from '../lib/hooks';
import { POLL_TIMEOUT_MS } from '../lib/queries';
import { Button } from '../ui/controls';
import { Await, Notice } from '../ui/feedback';
import { useCallerNames } from './queries';
import { patternsIn, patternsText, type RightsDraft, rightsIn } from './rights-draft';

const MAX_LISTED = 200;
const MAX_NAMED = 4;

export interface RightsProps {
  draft: RightsDraft;
  change: (fields: Partial<RightsDraft>) => void;
  /** A key's roles, and its id once it has one. */
  roles?: readonly string[];
  keyId?: string;
}

type Remedy = readonly [label: string, fields: Partial<RightsDraft>];

function someOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${number(more)} more` : '');
}

function explain({ kind, subject, names }: Finding, nameOf: (id: string) => string): string {
  const hidden = `${someOf(names)} ${names.length === 1 ? 'is' : 'are'} hidden`;
  switch (kind) {
    case 'unmatched_pattern':
      return names.length > 0
        ? `“${subject}” matches nothing. It is an upload’s name, and patterns name what is in it: ${someOf(names)}.`
        : `“${subject}” matches nothing that is published now.`;
    case 'other_author':
      return subject === ANONYMOUS_ID
        ? `${hidden}: added with no key. If you allow that author, anyone who can add with no key can offer a tool under a matching name.`
        : `${hidden}: added by ${nameOf(subject)}, who is not among the authors.`;
    case 'missing_scope':
      return `${hidden} without the scope ${subject}.`;
    case 'toolset_off':
      return `${hidden}: MCP_BOX_TOOLSETS leaves out ${subject}.`;
    case 'unused_scope':
      return `The scope ${subject} has no effect, as no pattern matches a tool that needs it, such as ${subject === 'hosts:run' ? 'run' : 'list_hosts'}.`;
    case 'no_hosts':
      return `The scope ${subject} has no effect without SSH hosts.`;
    case 'unmatched_host':
      return `“${subject}” matches no SSH host.`;
  }
}

/** A one-click fix for a finding. It never edits a role, and never adds the scope admin. */
function remedyFor({ kind, role, subject }: Finding, draft: RightsDraft): Remedy | undefined {
  if (role !== null) return undefined;
  if (kind === 'other_author')
    return ['Allow author', { authors: patternsText([...patternsIn(draft.authors), subject]) }];
  if (kind === 'missing_scope' && subject !== 'admin')
    return ['Add scope', { scopes: [...new Set([...draft.scopes, subject])] }];
  return undefined;
}

function Findings({ findings, draft, change }: RightsProps & { findings: Finding[] }): VNode {
  const nameOf = useCallerNames();
  const textOf = (finding: Finding): string =>
    (finding.role === null ? '' : `Role ${finding.role}: `) + explain(finding, nameOf);
  // Someone who types * expects every upload, but rarely a shell, so only the first gets a warning.
  const expected = findings.filter(({ implicit, kind }) => implicit && kind !== 'other_author');
  return (
    <>
      {findings
        .filter((finding) => !expected.includes(finding))
        .map((finding) => {
          const [label, fields] = remedyFor(finding, draft) ?? [];
          return (
            <Notice tone="warn">
              <span>{textOf(finding)}</span>
              {fields && <Button onClick={() => change(fields)}>{label}</Button>}
            </Notice>
          );
        })}
      {expected.length > 0 && (
        <details>
          <summary>What * leaves out</summary>
          {expected.map((finding) => (
            <p class="hint">{textOf(finding)}</p>
          ))}
        </details>
      )}
    </>
  );
}

function routeText({ role, through, hosts }: Route): string {
  const parts = [
    role !== null && `role ${role}`,
    through.length > 0 && `only through ${through.join(' > ')}`,
    hosts && `on ${hosts.join(', ')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

function Allowed({ preview }: { preview: RightsPreview }): VNode {
  const { tools, prompts, resources, deploys } = preview;
  const items = [
    ...tools.map(({ name, routes }) => {
      const notes = routes.map((route) => routeText(route) || (routes.length > 1 ? 'own' : ''));
      return { name, note: notes.join('; ') };
    }),
    ...prompts.map((name) => ({ name, note: 'prompt' })),
    ...resources.map((name) => ({ name, note: 'resource' })),
  ];
  const deployed = deploys.flatMap(({ uploads }) => uploads);
  return (
    <>
      {deployed.length > 0 && <p>It may deploy the uploads named {deployed.join(', ')}.</p>}
      <ul>
        {items.slice(0, MAX_LISTED).map(({ name, note }) => (
          <li>
            <code>{name}</code> <span class="hint">{note}</span>
          </li>
        ))}
        {items.length > MAX_LISTED && (
          <li class="hint">and {number(items.length - MAX_LISTED)} more</li>
        )}
      </ul>
    </>
  );
}

function headline({ scopes, tools, prompts, resources, rate_limit }: RightsPreview): string {
  const listed = tools.filter(({ routes }) => routes.some(({ through }) => through.length === 0));
  const seen = [
    listed.length > 0 ? count(listed.length, 'tool') : 'no tools',
    prompts.length > 0 && count(prompts.length, 'prompt'),
    resources.length > 0 && count(resources.length, 'resource'),
  ].filter(Boolean);
  const rate = rate_limit === null ? '' : ` It may make ${count(rate_limit, 'call')} a minute.`;
  if (scopes.includes('admin')) return `It is an admin, and can do everything.${rate}`;
  return `It will see ${seen.join(', ')}.${rate}`;
}

/** What the server's own permission code makes of the form, as it is typed. */
export function Preview(props: RightsProps): VNode {
  const { draft, roles, keyId } = props;
  // An invalid rate limit is ignored here, and refused on saving.
  const rights = attempt(() => rightsIn(draft)) ?? rightsIn({ ...draft, rate: '' });
  const typed = JSON.stringify({ ...rights, roles, key: keyId });
  const body = useDebounced(typed);
  const query = useQuery({
    queryKey: ['rights-preview', body],
    queryFn: ({ signal }) =>
      api<RightsPreview>('POST', 'rights-preview', { body, signal, timeoutMs: POLL_TIMEOUT_MS }),
    placeholderData: keepPreviousData,
  });
  const isBehind = body !== typed || query.isPlaceholderData;
  return (
    <section class="rights-preview" aria-label="Preview" aria-busy={isBehind}>
      <h3>Preview {isBehind && <span class="spinner" />}</h3>
      <Await query={query}>
        {(preview) => (
          <>
            <strong role="status">{headline(preview)}</strong>
            <Findings {...props} findings={preview.findings} />
            {!preview.scopes.includes('admin') && <Allowed preview={preview} />}
          </>
        )}
      </Await>
    </section>
  );
}
