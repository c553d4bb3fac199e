import type { RenderableProps, VNode } from 'preact';
import { href } from '../router';
import { Button } from '../ui/controls';
import { PageHead, Tabs } from '../ui/layout';

const TABS = [
  [href('access', 'keys'), 'Keys'],
  [href('access', 'roles'), 'Roles'],
  [href('access', 'secrets'), 'Secrets'],
] as const;

type Props = RenderableProps<{ tab: string; action: string; onAction: () => void }>;

/** Its children are shown beside the tabs. */
export function AccessHead({ tab, action, onAction, children }: Props): VNode {
  return (
    <>
      <PageHead title="Access" about="Keys and roles for clients, and secrets for your tools.">
        <Button kind="primary" icon="plus" onClick={onAction}>
          {action}
        </Button>
      </PageHead>
      <div class="toolbar">
        <Tabs current={href('access', tab)} tabs={TABS} />
        {children}
      </div>
    </>
  );
}
