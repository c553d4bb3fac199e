import type { VNode } from 'preact';
import { href } from '../router';
import { PageHead, Tabs } from '../ui/layout';
import { FileForm } from './file-form';
import { SettingsForm } from './settings-form';
import { PackageForm, ProjectForm, RemoteForm } from './source-forms';

const KINDS = [
  { path: 'file', label: 'File', Form: FileForm },
  { path: 'project', label: 'Project', Form: ProjectForm },
  { path: 'package', label: 'Package', Form: PackageForm },
  { path: 'remote', label: 'Remote', Form: RemoteForm },
  { path: 'settings', label: 'mcp.json', Form: SettingsForm },
] as const;

export function AddPage({ kind, template }: { kind?: string; template?: string }): VNode {
  const { path, Form } = KINDS.find((each) => each.path === kind) ?? KINDS[0];
  return (
    <>
      <PageHead
        title="Add"
        parent={[href('tools'), 'Tools']}
        about="You see what it will publish before any client does."
      />
      <Tabs
        current={href('add', path)}
        tabs={KINDS.map((each) => [href('add', each.path), each.label])}
      />
      <Form key={template} template={template} />
    </>
  );
}
