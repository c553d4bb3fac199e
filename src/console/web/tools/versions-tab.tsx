import { structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail, VersionDetail, VersionSummary } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { useAction, useGet, usePaged } from '../lib/queries';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Empty, Problem, toast } from '../ui/feedback';
import { Panel } from '../ui/layout';
import { Pager } from '../ui/table';
import { TextBlock, Time } from '../ui/text';

/** Beyond this many changed lines a diff is slow to find, and no help. */
const MAX_CHANGED_LINES = 2000;
const KINDS: Readonly<Record<string, string>> = { '+': 'added', '-': 'removed' };

function DiffView({ before, after }: { before: string; after: string }): VNode {
  const patch = useMemo(() => {
    const options = { context: 4, maxEditLength: MAX_CHANGED_LINES, stripTrailingCr: true };
    return structuredPatch('', '', before, after, '', '', options);
  }, [before, after]);
  if (!patch?.hunks.length) {
    const label = patch
      ? 'The code is the same'
      : 'Too many changes to compare; this is the older code';
    return (
      <div class="panel-body">
        <TextBlock label={label} text={before} />
      </div>
    );
  }
  return (
    <div class="diff" tabIndex={0}>
      {patch.hunks.map(({ oldStart, newStart, lines }) => {
        let [oldLine, newLine] = [oldStart, newStart];
        return (
          <div class="hunk">
            {lines
              .filter((line) => !line.startsWith('\\'))
              .map((line) => (
                <div class={KINDS[line.charAt(0)]}>
                  <span>{line.startsWith('+') ? '' : oldLine++}</span>
                  <span>{line.startsWith('-') ? '' : newLine++}</span>
                  <span>{line.charAt(0)}</span>
                  <code>{line.slice(1)}</code>
                </div>
              ))}
          </div>
        );
      })}
    </div>
  );
}

/** A version that is not a file is compared by its source and its packages. */
function textOf({
  code,
  source,
  requirements,
}: Pick<VersionDetail, 'code' | 'source' | 'requirements'>): string {
  return source ? [source, ...requirements, ''].join('\n') : code;
}

interface Props {
  upload: UploadDetail;
  onRolledBack: (upload: UploadDetail) => void;
}

function Comparison({ upload, onRolledBack, version }: Props & { version: number }): VNode {
  const { name, etag } = upload;
  const older = useGet<VersionDetail>(path`tools/${name}/versions/${version}`);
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
      <Await query={older}>
        {(earlier) => <DiffView before={textOf(earlier)} after={textOf(upload)} />}
      </Await>
    </Panel>
  );
}

export function VersionsTab(props: Props): VNode {
  const paged = usePaged<VersionSummary>(path`tools/${props.upload.name}/versions`);
  const [picked, setPicked] = useState<number>();
  const shown = picked ?? paged.data?.items.find(({ current }) => !current)?.version;
  return (
    <Await query={paged}>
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
