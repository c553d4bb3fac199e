import type { VNode } from 'preact';
import { path } from '../../../common/rest-client';
import { json } from '../lib/format';
import { useGet } from '../lib/queries';
import { href } from '../router';
import { Await } from '../ui/feedback';
import { PageHead, Panel } from '../ui/layout';
import { TextBlock } from '../ui/text';
import { type Tool, ToolForm } from './tool-form';

export function ToolPage({ name }: { name: string }): VNode {
  const loaded = useGet<Tool>(path`catalogue/${name}`);
  return (
    <>
      <PageHead title={name} parent={[href('catalogue'), 'All tools']} />
      <Await query={loaded}>
        {(tool) => (
          <div class="split even">
            <Panel title="Try it">
              <ToolForm tool={tool} />
            </Panel>
            <TextBlock label="As a client lists it" text={json(tool)} />
          </div>
        )}
      </Await>
    </>
  );
}
