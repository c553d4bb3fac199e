import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail, VersionDetail, VersionSummary } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { ownerName } from '../lib/callers';
import { reloadQueries, useAction, useGet, usePaged } from '../lib/queries';
import { Changes } from '../source/changes';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Empty, Loading, Problem, toast } from '../ui/feedback';
import { Panel } from '../ui/layout';
import { Pager } from '../ui/table';
import { Time } from '../ui/text';

interface Props {
  upload: UploadDetail;
  onRolledBack: (upload: UploadDetail) => void;
}

const RESTORED: Readonly<Record<string, string>> = {
  project: 'its files and locked packages',
  package: 'its locked packages and its arguments',
  remote: 'its URL and tool definitions, though calls still run the remote server’s present code',
};

function Comparison({ upload, onRolledBack, version }: Props & { version: number }): VNode {
  const { name, etag } = upload;
  const older = useGet<VersionDetail>(path`tools/${name}/versions/${version}`);
  const action = useAction();
  const rollBack = async (): Promise<void> => {
    const restored = RESTORED[older.data?.kind ?? ''] ?? 'its code and locked packages';
    const text = `A new version takes ${restored}. The policy and /data stay as they are, and version ${upload.version} stays in the history.`;
    if (!(await confirm({ title: `Roll back to version ${version}?`, text, verb: 'Roll back' })))
      return;
    const options = { body: { version }, headers: { 'If-Match': etag } };
    onRolledBack(await api('POST', path`tools/${name}/rollback`, options));
    toast(`Rolled back to version ${version}.`);
  };
  const button = (
    <Button busy={action.busy} disabled={!older.data} onClick={() => action.run(rollBack)}>
      Roll back to {version}
    </Button>
  );
  return (
    <Panel title={`Changes since version ${version}`} actions={button}>
      <Problem error={action.error} />
      <div class="panel-body stack">
        <Await query={older}>
          {(earlier) => (
            <Changes before={{ ...earlier, tools: earlier.tool_definitions }} after={upload} />
          )}
        </Await>
      </div>
    </Panel>
  );
}

export function VersionsTab(props: Props): VNode {
  const paged = usePaged<VersionSummary>(path`tools/${props.upload.name}/versions`);
  const [picked, setPicked] = useState<number>();
  const shown = picked ?? paged.data?.items.find(({ current }) => !current)?.version;
  // The list and the upload are loaded apart, and a save may have come between them.
  const newest = paged.data?.items.find(({ current }) => current)?.version;
  const isMixed = newest !== undefined && newest !== props.upload.version;
  useEffect(() => void (isMixed && reloadQueries()), [isMixed, newest]);
  if (isMixed) return <Loading />;
  return (
    <Await query={paged}>
      {({ items }) =>
        shown === undefined ? (
          <Empty icon="refresh" title="No earlier version">
            Each save or upgrade keeps the version before it. Here you will see what changed, and
            can go back.
          </Empty>
        ) : (
          <div class="split narrow-first">
            <div class="stack">
              <div class="cards panel">
                {items.map(({ version, current, restored_from, ...saved }) => (
                  <button
                    key={version}
                    disabled={current}
                    aria-pressed={version === shown}
                    onClick={() => setPicked(version)}
                  >
                    <span>
                      <strong>Version {version}</strong>
                      <span class="hint">
                        <Time at={saved.saved_at} />
                        {saved.saved_by && ` by ${ownerName(saved.saved_by, saved.saved_by_name)}`}
                        {restored_from !== null && `, restores ${restored_from}`}
                      </span>
                    </span>
                    {current && <Badge tone="good">current</Badge>}
                  </button>
                ))}
              </div>
              <Pager paged={paged} />
            </div>
            <Comparison key={shown} {...props} version={shown} />
          </div>
        )
      }
    </Await>
  );
}
