import type { VNode } from 'preact';
import { callForData } from '../lib/api';
import { useFields } from '../lib/use-fields';
import { Field } from '../ui/controls';
import { confirm, FormDialog } from '../ui/dialog';
import { listHosts } from './listing';

async function isTaken(alias: string): Promise<boolean> {
  const { hosts, skipped = [] } = await listHosts();
  return [...hosts, ...skipped].some((host) => host.alias === alias);
}

export function AddHostDialog(props: { onAdded: () => void; onClose: () => void }): VNode {
  const [host, bind] = useFields({
    alias: '',
    hostname: '',
    user: '',
    port: '',
    identity_file: '',
  });
  const submit = async (): Promise<void> => {
    const port = Number(host.port || 22);
    if (!Number.isInteger(port)) throw new Error(`The port must be a number, not “${host.port}”.`);
    const replacing = {
      title: `Replace ${host.alias}?`,
      text: 'A host has this alias.',
      verb: 'Replace',
    };
    if ((await isTaken(host.alias)) && !(await confirm(replacing)))
      throw new Error('Choose another alias.');
    await callForData('add_host', { ...host, port });
    props.onAdded();
  };
  return (
    <FormDialog title="Add a host" verb="Add host" submit={submit} onClose={props.onClose}>
      <div class="pair">
        <Field label="Alias" placeholder="web-1" required autofocus {...bind('alias')} />
        <Field label="Address" placeholder="web-1.example.com" required {...bind('hostname')} />
        <Field label="User" note="optional" {...bind('user')} />
        <Field label="Port" placeholder="22" {...bind('port')} />
      </div>
      <Field
        label="Private key"
        note="optional"
        hint="Its path on the server."
        {...bind('identity_file')}
      />
    </FormDialog>
  );
}
