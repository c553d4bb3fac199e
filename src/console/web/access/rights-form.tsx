import type { ComponentChildren, VNode } from 'preact';
import type { Binding } from '../lib/hooks';
import { Checks, Field } from '../ui/controls';
import { Preview, type RightsProps } from './preview';
import { useCallerNames } from './queries';
import { patternsIn, type RightsDraft } from './rights-draft';

const SCOPES = [
  ['author', 'Add and manage its own uploads'],
  ['deploy', 'Add and replace the uploads that its patterns name'],
  ['hosts:read', 'See SSH hosts'],
  ['hosts:run', 'Use a shell on SSH hosts'],
  ['approve', "Approve and deny others' calls"],
  ['metrics', 'Read /metrics'],
  ['admin', 'Do everything'],
] as const;

interface FormProps extends RightsProps {
  /** A new key or role must give something. */
  isNew: boolean;
  /** The fields that only a key, or only a role, has. */
  children?: ComponentChildren;
}

/** The fields that keys and roles share, beside what they would allow. */
export function RightsForm({ isNew, children, ...rights }: FormProps): VNode {
  const { draft, change, roles = [] } = rights;
  const nameOf = useCallerNames();
  const isAdmin = draft.scopes.includes('admin');
  const bind = (name: Exclude<keyof RightsDraft, 'scopes'>): Binding => ({
    value: draft[name],
    onChange: (value) => change({ [name]: value }),
  });
  const authors = patternsIn(draft.authors);
  return (
    <div class="rights-form">
      <div class="stack">
        {children}
        {!isAdmin && (
          <Field
            label="Tools"
            note={roles.length > 0 ? 'besides those of its roles' : undefined}
            mono
            rows={1}
            required={isNew && roles.length + draft.scopes.length === 0}
            placeholder="greet, report_*"
            hint="Names or patterns, separated by commas. * matches all, and !name excludes one."
            {...bind('tools')}
          />
        )}
        <div class="field">
          <strong>It may also</strong>
          <Checks
            label="Scopes"
            options={SCOPES}
            chosen={draft.scopes}
            onChange={(scopes) => change({ scopes })}
          />
        </div>
        {!isAdmin && (
          <Field
            label="Authors"
            note="whose uploads count besides the admin’s"
            mono
            rows={1}
            placeholder="None"
            hint={authors.some((id) => nameOf(id) !== id) && authors.map(nameOf).join(', ')}
            {...bind('authors')}
          />
        )}
        <div class="pair">
          {!isAdmin && (
            <Field label="SSH hosts" mono rows={1} placeholder="None" {...bind('hosts')} />
          )}
          <Field label="Rate limit" note="calls a minute" placeholder="None" {...bind('rate')} />
        </div>
        {roles.length > 0 && !isAdmin && (
          <p class="hint">
            These tools, hosts and authors are added to those of its roles. They do not limit the
            roles.
          </p>
        )}
      </div>
      <Preview {...rights} />
    </div>
  );
}
