import type { VNode } from 'preact';
import { path } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Problem, toast } from '../ui/feedback';
import { Panel } from '../ui/layout';
import { TextBlock } from '../ui/text';

interface Props {
  upload: UploadDetail;
  onUpgraded: (upload: UploadDetail) => void;
}

/** In place of the editor, for a project, a published server or a remote server. */
export function UploadSource({ upload, onUpgraded }: Props): VNode {
  const { name, source = '', requirements, version } = upload;
  const action = useAction();
  const upgrade = async (): Promise<void> => {
    const text = `Clients get its newest packages and tools at once. Version ${version} stays in the history.`;
    if (!(await confirm({ title: `Upgrade ${name}?`, text, verb: 'Upgrade' }))) return;
    const saved = await api<UploadDetail>('POST', path`tools/${name}/upgrade`);
    onUpgraded(saved);
    toast(saved.version === version ? 'It is up to date.' : `Saved as version ${saved.version}.`);
  };
  const button = (
    <Button busy={action.busy} onClick={() => action.run(upgrade)}>
      Upgrade
    </Button>
  );
  return (
    <Panel title="Source" actions={button}>
      <Problem error={action.error} />
      <div class="panel-body stack">
        <TextBlock label="Comes from" text={source} />
        {requirements.length > 0 && (
          <TextBlock label="Locked packages" text={requirements.join('\n')} />
        )}
      </div>
    </Panel>
  );
}
