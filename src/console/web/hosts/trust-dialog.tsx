import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { OfferedKeys } from '../../../hostops/hosts.dto';
import { api, LONG_TIMEOUT_MS } from '../lib/api';
import { rethrowWithoutToolAdvice, runBuiltIn } from '../lib/built-in-tools';
import { ActionButton } from '../ui/action-button';
import { Button, Field } from '../ui/controls';
import { Dialog, type FormEvents } from '../ui/dialog';
import { Await, Notice } from '../ui/feedback';
import { TextBlock } from '../ui/text';

type Props = FormEvents & { alias: string };

const NOTICES = {
  new: ['plain', 'The server has not seen this host’s key before.'],
  trusted: ['good', 'This host’s key is trusted already.'],
  changed: [
    'bad',
    'This is not the key that was trusted before. Someone may be intercepting the connection. Replace it only if you know why it changed.',
  ],
  revoked: ['bad', 'This host offers a key that is marked as revoked, so it cannot be trusted.'],
} as const;

function Keys({ alias, keys, onDone, onClose }: Props & { keys: OfferedKeys }): VNode {
  const { match, offered, on_file } = keys;
  const [type, setType] = useState('');
  const key = offered.find((each) => each.type === type) ?? offered[0];
  const mayTrust = match === 'new' || match === 'changed';
  const [tone, notice] = NOTICES[match];
  const trust = async (): Promise<void> => {
    // With the fingerprint, only the key that was shown can be trusted.
    const pinned = { target: alias, fingerprint: key?.fingerprint, replace: match === 'changed' };
    await runBuiltIn('trust_host', pinned);
    onDone?.();
    onClose();
  };
  return (
    <>
      <Notice tone={tone}>{notice}</Notice>
      {offered.length > 1 && (
        <Field
          label="Kind of key"
          options={offered.map((each) => [each.type, each.type])}
          value={key?.type ?? ''}
          onChange={setType}
        />
      )}
      {key && <TextBlock label={`Offered now (${key.type})`} text={key.fingerprint} />}
      {match === 'changed' &&
        on_file.map((old) => (
          <TextBlock label={`Trusted before (${old.type})`} text={old.fingerprint} />
        ))}
      {mayTrust && (
        <p class="hint">
          Compare it with what the machine itself prints for{' '}
          <code>cat /etc/ssh/ssh_host_*_key.pub | ssh-keygen -lf -</code>
        </p>
      )}
      <footer>
        <Button onClick={onClose}>{mayTrust ? 'Cancel' : 'Done'}</Button>
        {mayTrust && (
          <ActionButton kind={match === 'new' ? 'primary' : 'danger'} action={trust}>
            {match === 'new' ? 'Trust this key' : 'Replace the key'}
          </ActionButton>
        )}
      </footer>
    </>
  );
}

export function TrustDialog(props: Props): VNode {
  const keys = useQuery({
    queryKey: ['host keys', props.alias],
    queryFn: ({ signal }) =>
      api<OfferedKeys>('GET', path`hosts/${props.alias}/keys`, {
        signal,
        timeoutMs: LONG_TIMEOUT_MS,
      }).catch(rethrowWithoutToolAdvice),
    // The fingerprint must not change between being compared in another window and being trusted.
    staleTime: 'static',
  });
  return (
    <Dialog title={`Trust ${props.alias}`} onClose={props.onClose}>
      <Await query={keys}>{(found) => <Keys {...props} keys={found} />}</Await>
    </Dialog>
  );
}
