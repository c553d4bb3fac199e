import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { useFields } from '../lib/hooks';
import { type Pair, trimmedRecordOf } from '../lib/pairs';
import { DEFAULT_DRAFT, policyOf } from '../policy/policy-draft';
import { PolicyFields } from '../policy/policy-fields';
import type { PreviewBody } from '../preview/preview-request';
import { go, href } from '../router';
import { Field } from '../ui/controls';
import { toast } from '../ui/feedback';
import { Setting } from '../ui/layout';
import { Rows } from '../ui/rows';

export function openPublished({ name, version }: UploadDetail): void {
  toast(`Published ${name}, version ${version}.`);
  go(href('tools', name));
}

interface UploadOptions {
  readonly body: () => Pick<PreviewBody, 'name' | 'prefix' | 'secrets' | 'policy'>;
  readonly nameFields: VNode;
  readonly secretsSetting: VNode;
  readonly policySettings: VNode;
}

/** What every kind of upload can be given, and the fields that ask for it. */
export function useUploadOptions(suggestedName: string, isRemote = false): UploadOptions {
  const [{ name, prefix }, bind] = useFields({ name: '', prefix: '' });
  const [secrets, setSecrets] = useState<Pair[]>([]);
  const [policy, setPolicy] = useState(DEFAULT_DRAFT);
  const [showsPolicy, setShowsPolicy] = useState(false);
  return {
    body: () => ({
      name: name || suggestedName,
      prefix: prefix || undefined,
      secrets: trimmedRecordOf(secrets, 'secret'),
      policy: policyOf(policy),
    }),
    nameFields: (
      <div class="pair">
        <Field label="Name" placeholder={suggestedName} {...bind('name')} />
        <Field label="Prefix" note="for its tools" mono {...bind('prefix')} />
      </div>
    ),
    secretsSetting: (
      <Setting
        title="New secrets"
        about="Secret variables for it. They are stored encrypted when you publish."
      >
        <Rows
          noun="secret"
          columns={{ name: 'API_KEY', value: 'value' }}
          rows={secrets}
          onChange={setSecrets}
        />
      </Setting>
    ),
    policySettings: (
      <details class="more-settings" onToggle={(event) => setShowsPolicy(event.currentTarget.open)}>
        <summary>
          {isRemote
            ? 'Policy: private hosts, timeout and sessions'
            : 'Policy: network, plain variables, stored secrets, mounts and limits'}
        </summary>
        {showsPolicy && <PolicyFields draft={policy} onChange={setPolicy} isRemote={isRemote} />}
      </details>
    ),
  };
}
