import type { VNode } from 'preact';
import { Empty } from './feedback';
import type { IconName } from './icon';

export function ToolsetOff({ toolset, icon }: { toolset: string; icon: IconName }): VNode {
  return (
    <Empty icon={icon} title="Switched off on this server">
      Add <code>{toolset}</code> to <code>MCP_BOX_TOOLSETS</code>, and restart the server.
    </Empty>
  );
}
