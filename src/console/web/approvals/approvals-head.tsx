import type { RenderableProps, VNode } from 'preact';
import { href } from '../router';
import { PageHead, Tabs } from '../ui/layout';

export function ApprovalsHead({ tab, children }: RenderableProps<{ tab?: string }>): VNode {
  return (
    <>
      <PageHead title="Approvals" about="Calls that do not run until a person agrees.">
        {children}
      </PageHead>
      <Tabs
        current={tab ? href('approvals', tab) : href('approvals')}
        tabs={[
          [href('approvals'), 'Waiting'],
          [href('approvals', 'decided'), 'Decided'],
          [href('approvals', 'rules'), 'Rules'],
        ]}
      />
    </>
  );
}
