import type { VNode } from 'preact';
import { href } from '../router';
import { Button } from '../ui/controls';
import { PageHead, Tabs } from '../ui/layout';

export function AccessHead(props: { tab: string; action: string; onAction: () => void }): VNode {
  return (
    <>
      <PageHead title="Access" about="Keys for those who call, and secrets for the code that runs.">
        <Button kind="primary" icon="plus" onClick={props.onAction}>
          {props.action}
        </Button>
      </PageHead>
      <Tabs
        current={href('access', props.tab)}
        tabs={[
          [href('access', 'keys'), 'Keys'],
          [href('access', 'secrets'), 'Secrets'],
        ]}
      />
    </>
  );
}
