import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { NewHost } from '../../../hostops/editing/host-block';
import type { HostOverview } from '../../../hostops/hosts.dto';
import { api } from '../lib/api';
import { runBuiltIn } from '../lib/built-in-tools';
import { useFields } from '../lib/hooks';
import { pairsOf, trimmedRecordOf } from '../lib/pairs';
import { Field } from '../ui/controls';
import { confirmOverwrite, FormDialog } from '../ui/dialog';
import { Rows } from '../ui/rows';

/** The server's messages begin with the name of the argument. */
const LABELS = [
  [/^alias /, 'The alias '],
  [/^hostname /, 'The address '],
  [/^user /, 'The user '],
  [/^identity_file /, 'The private key '],
  [/^proxy_jump /, 'The jump host '],
  [/^extra\./, 'The option '],
  [/^extra /, 'The list of options '],
  [/Use the parameter \w+\./, 'It has a field of its own.'],
] as const;

function rethrowWithLabels({ message }: Error): never {
  throw new Error(LABELS.reduce((text, [name, label]) => text.replace(name, label), message));
}

function portIn(text: string): number {
  const port = Number(text || 22);
  if (/^\d*$/.test(text) && port >= 1 && port <= 65535) return port;
  throw new Error(`The port must be a number from 1 to 65535, not “${text}”.`);
}

/** Saving replaces a host whole, so it must not replace one that the form never showed. */
async function checkReplacement(alias: string, base?: NewHost): Promise<void> {
  const { items } = await api<{ items: HostOverview[] }>('GET', 'hosts');
  const present = items.find((host) => host.alias === alias);
  if (base) return confirmOverwrite(alias, base, present?.definition);
  if (present)
    throw new Error(`There is a host ${alias} already. Edit that one, or choose another alias.`);
}

interface Props {
  /** The host to edit, as it was when the form opened. */
  base?: NewHost;
  onSaved: (alias: string) => void;
  onClose: () => void;
}

export function HostDialog({ base, onSaved, onClose }: Props): VNode {
  const [host, bind] = useFields({
    alias: base?.alias ?? '',
    hostname: base?.hostname ?? '',
    user: base?.user ?? '',
    port: String(base?.port ?? ''),
    identity_file: base?.identity_file ?? '',
    proxy_jump: base?.proxy_jump ?? '',
  });
  const [options, setOptions] = useState(pairsOf(base?.extra ?? {}));
  const submit = async (): Promise<void> => {
    if (!host.alias || !host.hostname) throw new Error('A host needs an alias and an address.');
    const wanted = { ...host, port: portIn(host.port), extra: trimmedRecordOf(options, 'option') };
    await checkReplacement(host.alias, base);
    await runBuiltIn('add_host', wanted).catch(rethrowWithLabels);
  };
  return (
    <FormDialog
      title={base ? `Edit ${base.alias}` : 'Add a host'}
      verb={base ? 'Save host' : 'Add host'}
      submit={submit}
      onDone={() => onSaved(host.alias)}
      onClose={onClose}
    >
      {!base && <Field label="Alias" placeholder="web-1" required autofocus {...bind('alias')} />}
      <div class="pair">
        <Field
          label="Address"
          placeholder="web-1.example.com"
          required
          autofocus={!!base}
          {...bind('hostname')}
        />
        <Field label="Port" placeholder="22" {...bind('port')} />
        <Field label="User" note="optional" {...bind('user')} />
        <Field label="Jump host" note="optional" {...bind('proxy_jump')} />
      </div>
      <Field
        label="Private key"
        note="optional"
        hint="Its path on the server."
        {...bind('identity_file')}
      />
      <Rows
        noun="option"
        columns={{ name: 'ServerAliveInterval', value: '30' }}
        rows={options}
        onChange={setOptions}
      />
    </FormDialog>
  );
}
