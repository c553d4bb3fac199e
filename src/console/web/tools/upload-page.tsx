import type { VNode } from 'preact';
import { path } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { count } from '../lib/format';
import { keyOf, queryClient, useAction, useGet } from '../lib/queries';
import { go, href } from '../router';
import { TryPanel } from '../try/try-panel';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Notice, Problem, toast } from '../ui/feedback';
import { PageHead, Tabs } from '../ui/layout';
import { Time } from '../ui/text';
import { PolicyTab } from './policy-tab';
import { StatusBadge } from './status-badge';
import { UploadCode } from './upload-code';
import { UploadSource } from './upload-source';
import { VersionsTab } from './versions-tab';

const IMPORT_POLL_MS = 2000;
const TABS = ['Code', 'Versions', 'Policy'];
const TOOLS = [href('tools'), 'Tools'] as const;

interface Props {
  upload: UploadDetail;
  onChange: (upload: UploadDetail) => void;
}

function UploadHead({ upload, onChange }: Props): VNode {
  const { name, etag, status, tools, version } = upload;
  const action = useAction();
  const isDisabled = status === 'disabled';
  const toggle = async (): Promise<void> => {
    const text = 'Clients lose its tools until you enable it again. Nothing is deleted.';
    if (!isDisabled && !(await confirm({ title: `Disable ${name}?`, text, verb: 'Disable' })))
      return;
    onChange(await api('POST', path`tools/${name}/${isDisabled ? 'enable' : 'disable'}`));
  };
  const remove = async (): Promise<void> => {
    const text = `Clients lose its ${count(tools.length, 'tool')} at once.`;
    if (!(await confirm({ title: `Remove ${name}?`, text, verb: 'Remove' }))) return;
    await api('DELETE', path`tools/${name}`, { headers: { 'If-Match': etag } });
    toast(`Removed ${name}.`);
    go(href('tools'));
  };
  const about = (
    <>
      <StatusBadge status={status} />
      <span>Version {version}</span>
      <span>{count(tools.length, 'tool')}</span>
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
        <Button onClick={() => action.run(toggle)}>{isDisabled ? 'Enable' : 'Disable'}</Button>
        <Button onClick={() => action.run(remove)}>Remove</Button>
      </PageHead>
      <Problem error={action.error} />
      {upload.error && <Notice tone="bad">{upload.error}</Notice>}
      {upload.warnings?.map((warning) => (
        <Notice tone="warn">{warning}</Notice>
      ))}
    </>
  );
}

export function UploadPage({ name, tab }: { name: string; tab?: string }): VNode {
  const route = path`tools/${name}`;
  const loaded = useGet<UploadDetail>(
    route,
    {},
    {
      refetchInterval: ({ state }) => state.data?.status === 'importing' && IMPORT_POLL_MS,
      staleTime: 'static',
    },
  );
  const show = (upload: UploadDetail): void => void queryClient.setQueryData(keyOf(route), upload);
  const shown = tab === 'versions' || tab === 'policy' ? tab : 'code';
  const at = (part: string): string => href('tools', name, part);
  return (
    <>
      {!loaded.data && <PageHead title={name} parent={TOOLS} />}
      <Await query={loaded}>
        {(upload) => (
          <>
            <UploadHead upload={upload} onChange={show} />
            <Tabs
              current={at(shown)}
              tabs={TABS.map((label) => [
                at(label.toLowerCase()),
                label === 'Code' && upload.source ? 'Source' : label,
              ])}
            />
            {/* Hidden rather than removed, so that what was typed outlasts a look at another tab. */}
            <div class="split" hidden={shown !== 'code'}>
              {upload.source ? (
                <UploadSource upload={upload} onUpgraded={show} />
              ) : (
                <UploadCode upload={upload} onSaved={show} />
              )}
              <TryPanel upload={upload} />
            </div>
            <div hidden={shown !== 'policy'}>
              <PolicyTab name={name} etag={upload.etag} />
            </div>
            {shown === 'versions' && (
              <VersionsTab key={upload.version} upload={upload} onRolledBack={show} />
            )}
          </>
        )}
      </Await>
    </>
  );
}
