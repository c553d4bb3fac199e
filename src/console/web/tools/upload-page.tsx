import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { hasStatus } from '../lib/api';
import { keyOf, queryClient, useGet } from '../lib/queries';
import { href } from '../router';
import { TryPanel } from '../try/try-panel';
import { Loading, Notice, QueryFailure } from '../ui/feedback';
import { PageHead, Tabs } from '../ui/layout';
import { PolicyTab } from './policy-tab';
import { type Draft, UploadCode } from './upload-code';
import { TOOLS, UploadHead } from './upload-head';
import { UploadSource } from './upload-source';
import { VersionsTab } from './versions-tab';

const IMPORT_POLL_MS = 2000;
/** Reading a remote server's upload starts a check for changes, whose result comes with a later poll. */
const REMOTE_POLL_MS = 3000;

interface Props {
  upload: UploadDetail;
  isRemoved: boolean;
  tab?: string;
}

function UploadTabs({ upload, isRemoved, tab }: Props): VNode {
  const { name } = upload;
  const [draft, setDraft] = useState<Draft>();
  // The version that a policy is saved for. It changes only when the user saves or accepts a version.
  const [reviewed, setReviewed] = useState(upload);
  const changed = (next: UploadDetail): void => {
    queryClient.setQueryData(keyOf(path`tools/${name}`), { ...next, warnings: undefined });
    setReviewed(next);
  };
  const hasEditor = upload.kind === 'file' || draft !== undefined;
  const tabs = [...(hasEditor ? ['Code'] : []), 'Source', 'Versions', 'Policy'].map(
    (label) => [href('tools', name, label.toLowerCase()), label] as const,
  );
  const wanted = isRemoved ? undefined : tabs.find(([, label]) => label.toLowerCase() === tab);
  const [current = '', shown] = wanted ?? tabs[0] ?? [];
  return (
    <>
      {isRemoved ? (
        <>
          <PageHead title={name} parent={TOOLS} />
          <Notice tone="warn">
            This upload has been removed. Clients no longer get its tools.
          </Notice>
        </>
      ) : (
        <>
          <UploadHead upload={upload} onUpgraded={changed} />
          <Tabs current={current} tabs={tabs} />
        </>
      )}
      {/* Hidden rather than removed, so that what was typed outlasts a look at another tab. */}
      <div class="split" hidden={shown !== 'Code' && shown !== 'Source'}>
        <div>
          {hasEditor && (
            <div hidden={shown !== 'Code'}>
              <UploadCode {...{ upload, isRemoved, draft, setDraft }} onSaved={changed} />
            </div>
          )}
          {shown === 'Source' && <UploadSource upload={upload} />}
        </div>
        {!isRemoved && <TryPanel upload={upload} />}
      </div>
      <PolicyTab
        upload={upload}
        reviewed={reviewed}
        onReviewed={setReviewed}
        hidden={shown !== 'Policy'}
      />
      {shown === 'Versions' && (
        <VersionsTab key={upload.etag} upload={upload} onRolledBack={changed} />
      )}
    </>
  );
}

export function UploadPage({ name, tab }: { name: string; tab?: string }): VNode {
  const query = useGet<UploadDetail>(path`tools/${name}`, undefined, {
    refetchInterval: ({ state: { data } }) =>
      data?.status === 'importing' ? IMPORT_POLL_MS : data?.kind === 'remote' && REMOTE_POLL_MS,
  });
  useEffect(() => void query.refetch({ cancelRefetch: false }), [tab]);
  const { data, error } = query;
  const isRemoved = hasStatus(error, 404) && data !== undefined;
  return (
    <>
      {!data && <PageHead title={name} parent={TOOLS} />}
      {!isRemoved && <QueryFailure query={query} />}
      {!data && !error && <Loading />}
      {data && <UploadTabs upload={data} isRemoved={isRemoved} tab={tab} />}
    </>
  );
}
