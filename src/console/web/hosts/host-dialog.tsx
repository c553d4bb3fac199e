import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { NewHost } from '../../../hostops/editing/host-block';
import type { HostOverview } from '../../../hostops/hosts.dto';
import { api } from '../lib/api';
import { runBuiltIn } from '../lib/built-in-tools';
import { useFields } from '../lib/hooks';
import { Field, Rows } from '../ui/controls';
import { confirm, FormDialog } from '../ui/dialog';

type OptionRow = Record<'name' | 'value', string>;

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

function optionsIn(rows: readonly OptionRow[]): Record<string, string> {
  const options = new Map<string, string>();
  for (const row of rows) {
    const [name, value] = [row.name.trim(), row.value.trim()];
    if (!name && !value) continue;
    if (!name || !value) throw new Error(`The option “${name || value}” needs a name and a value.`);
    if (options.has(name)) throw new Error(`The option “${name}” is there twice.`);
    options.set(name, value);
  }
  return Object.fromEntries(options);
}

/** Saving replaces a host whole, so it must not replace one that the form never showed. */
async function checkReplacement(alias: string, base?: NewHost): Promise<void> {
  const { items } = await api<{ items: HostOverview[] }>('GET', 'hosts');
  const present = items.find((host) => host.alias === alias);
  if (!base) {
    if (present)
      throw new Error(`There is a host ${alias} already. Edit that one, or choose another alias.`);
    return;
  }
  if (JSON.stringify(present?.definition) === JSON.stringify(base)) return;
  const text = `It was ${present ? 'changed' : 'removed'} after you opened this form.`;
  if (!(await confirm({ title: `Save ${alias} all the same?`, text, verb: 'Save' })))
    throw new Error(`Nothing was saved. ${text}`);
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
  const [options, setOptions] = useState<OptionRow[]>(
    Object.entries(base?.extra ?? {}).map(([name, value]) => ({ name, value })),
  );
  const submit = async (): Promise<void> => {
    if (!host.alias || !host.hostname) throw new Error('A host needs an alias and an address.');
    const wanted = { ...host, port: portIn(host.port), extra: optionsIn(options) };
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
