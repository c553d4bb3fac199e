import type { VNode } from 'preact';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { DeclaredList } from '../source/declared';
import { ProjectFiles } from '../source/project-files';
import { SourceFacts } from '../source/source-facts';
import { Panel } from '../ui/layout';
import { TextBlock } from '../ui/text';

export function UploadSource({ upload }: { upload: UploadDetail }): VNode {
  const { archive, requirements } = upload;
  return (
    <Panel title="Source">
      <div class="panel-body stack">
        <SourceFacts upload={upload} />
        <DeclaredList upload={upload} />
        {archive && <ProjectFiles archive={archive} />}
        {requirements.length > 0 && (
          <TextBlock label="Locked packages" text={requirements.join('\n')} />
        )}
      </div>
    </Panel>
  );
}
