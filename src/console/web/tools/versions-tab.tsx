import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail, VersionDetail, VersionSummary } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { useAction, useLoad, usePaged } from '../lib/hooks';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Empty, Problem, toast } from '../ui/feedback';
import { Pager, Panel } from '../ui/layout';
import { Time } from '../ui/text';
import { DiffView } from './diff-view';

interface Props {
  upload: UploadDetail;
  onRolledBack: (upload: UploadDetail) => void;
}

function Comparison({ upload, onRolledBack, version }: Props & { version: number }): VNode {
  const { name, etag } = upload;
  const older = useLoad(
    (signal) => api<VersionDetail>('GET', path`tools/${name}/versions/${version}`, { signal }),
    [],
  );
  const action = useAction();
  const rollBack = async (): Promise<void> => {
    const text = `Clients get its code at once, as a new version. Version ${upload.version} stays in the history.`;
    if (!(await confirm({ title: `Roll back to version ${version}?`, text, verb: 'Roll back' })))
      return;
    const options = { body: { version }, headers: { 'If-Match': etag } };
    onRolledBack(await api('POST', path`tools/${name}/rollback`, options));
    toast(`Rolled back to version ${version}.`);
  };
  const button = (
    <Button busy={action.busy} onClick={() => action.run(rollBack)}>
      Roll back to {version}
    </Button>
  );
  return (
    <Panel title={`Changes since version ${version}`} actions={button}>
      <Problem error={action.error} />
      <Await loaded={older}>{({ code }) => <DiffView before={code} after={upload.code} />}</Await>
    </Panel>
  );
}

export function VersionsTab(props: Props): VNode {
  const paged = usePaged<VersionSummary>(path`tools/${props.upload.name}/versions`);
  const [picked, setPicked] = useState<number>();
  const shown = picked ?? paged.value?.items.find(({ current }) => !current)?.version;
  return (
    <Await loaded={paged}>
      {({ items }) =>
        shown === undefined ? (
          <Empty icon="refresh" title="No earlier version">
            Each save keeps the version before it. Here you will see what changed, and can go back.
          </Empty>
        ) : (
          <div class="split narrow-first">
            <div class="stack">
              <div class="cards panel">
                {items.map(({ version, current, saved_at, restored_from }) => (
                  <button
                    key={version}
                    disabled={current}
                    aria-pressed={version === shown}
                    onClick={() => setPicked(version)}
                  >
                    <span>
                      <strong>Version {version}</strong>
                      <span class="hint">
                        <Time at={saved_at} />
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
