import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { ownerName } from '../lib/callers';
import { count } from '../lib/format';
import { useAction } from '../lib/queries';
import { usePreview } from '../preview/use-preview';
import { go, href } from '../router';
import { ActionButton } from '../ui/action-button';
import { Button } from '../ui/controls';
import { confirm, Dialog } from '../ui/dialog';
import { Notice, Problem, toast } from '../ui/feedback';
import { PageHead } from '../ui/layout';
import { Time } from '../ui/text';
import { StatusBadge } from './status-badge';

export const TOOLS = [href('tools'), 'Tools'] as const;

function RemoveDialog({ upload, onClose }: { upload: UploadDetail; onClose: () => void }): VNode {
  const { name, etag, tools } = upload;
  const [purge, setPurge] = useState(false);
  const action = useAction();
  const remove = async (): Promise<void> => {
    await api('DELETE', path`tools/${name}`, { query: { purge }, headers: { 'If-Match': etag } });
    toast(`Removed ${name}.`);
    go(href('tools'));
  };
  return (
    <Dialog title={`Remove ${name}?`} onClose={onClose}>
      <p class="muted">
        Clients lose its {count(tools.length, 'tool')} at once.{' '}
        {purge
          ? 'Its policy, versions and /data are deleted for good.'
          : 'Its policy, versions and /data are kept for seven days, in case you add it again.'}{' '}
        Stored secrets stay under Access.
      </p>
      <div class="checks">
        <label>
          <input type="checkbox" checked={purge} onChange={() => setPurge(!purge)} />
          Purge its policy, versions and /data now
        </label>
      </div>
      <Problem error={action.error} />
      <footer>
        <Button onClick={onClose}>Cancel</Button>
        <Button kind="danger" busy={action.busy} onClick={() => action.run(remove)}>
          Remove
        </Button>
      </footer>
    </Dialog>
  );
}

interface Props {
  upload: UploadDetail;
  onUpgraded: (upload: UploadDetail) => void;
}

export function UploadHead({ upload, onUpgraded }: Props): VNode {
  const { name, status, tools, version } = upload;
  const [isRemoving, setRemoving] = useState(false);
  const upgrading = usePreview((upgraded) => {
    onUpgraded(upgraded);
    toast(`Saved as version ${upgraded.version}.`);
  });
  const isDisabled = status === 'disabled';
  const toggle = async (): Promise<void> => {
    const text = 'Clients lose its tools until you enable it again. Nothing is deleted.';
    if (isDisabled || (await confirm({ title: `Disable ${name}?`, text, verb: 'Disable' })))
      await api('POST', path`tools/${name}/${isDisabled ? 'enable' : 'disable'}`);
  };
  const emptyData = async (): Promise<void> => {
    const text = 'Its files are deleted for good, and its running calls end.';
    if (!(await confirm({ title: `Empty the /data of ${name}?`, text, verb: 'Empty' }))) return;
    await api('DELETE', path`tools/${name}/data`);
    toast(`Emptied the /data of ${name}.`);
  };
  const about = (
    <>
      <StatusBadge status={status} />
      <span>Version {version}</span>
      <span>{count(tools.length, 'tool')}</span>
      <span>Owned by {ownerName(upload.owner, upload.owner_name)}</span>
      {upload.updated_at && (
        <span>
          Saved <Time at={upload.updated_at} />
        </span>
      )}
    </>
  );
  return (
    <>
      <PageHead title={name} parent={TOOLS} about={about}>
        <a class="button" href={href('activity', 'calls', name)}>
          Calls
        </a>
        <Button
          busy={upgrading.busy}
          onClick={() => upgrading.start(() => ({ name, upgrade: true }))}
        >
          Upgrade
        </Button>
        <ActionButton action={toggle}>{isDisabled ? 'Enable' : 'Disable'}</ActionButton>
        <ActionButton action={emptyData}>Empty /data</ActionButton>
        <Button onClick={() => setRemoving(true)}>Remove</Button>
        <Problem error={upgrading.error} />
      </PageHead>
      {upload.error && <Notice tone="bad">{upload.error}</Notice>}
      {upload.warnings?.map((warning) => (
        <Notice tone="warn">{warning}</Notice>
      ))}
      {upgrading.dialog}
      {isRemoving && <RemoveDialog upload={upload} onClose={() => setRemoving(false)} />}
    </>
  );
}
