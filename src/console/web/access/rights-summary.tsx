import type { VNode } from 'preact';
import type { Rights } from '../../../storage/records/roles.repository';
import { count } from '../lib/format';
import { Chips } from '../ui/text';

const MAX_CHIPS = 6;

/** All the fields of a key or a role that are not at their defaults. */
export function RightsSummary(props: {
  rights: Rights & { roles?: readonly string[] };
  nameOf: (id: string) => string;
}): VNode {
  const { roles = [], tools, hosts, authors, scopes, rate_limit } = props.rights;
  const isAdmin = scopes.includes('admin');
  const usesHosts = hosts.join() !== '*' || scopes.some((scope) => scope.startsWith('hosts:'));
  const lists = {
    Roles: roles,
    Tools: isAdmin ? [] : tools,
    Scopes: isAdmin ? ['admin'] : scopes.filter((scope) => scope !== 'call'),
    Hosts: usesHosts && !isAdmin ? hosts : [],
    Authors: isAdmin ? [] : authors.map(props.nameOf),
    Rate: rate_limit === null ? [] : [`${count(rate_limit, 'call')} a minute`],
  };
  const given = Object.entries(lists).filter(([, names]) => names.length > 0);
  if (given.length === 0) return <span class="muted">Nothing</span>;
  return (
    <dl class="rights-summary">
      {given.map(([term, names]) => (
        <div>
          <dt>{term}</dt>
          <dd>
            <Chips names={names} limit={MAX_CHIPS} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
