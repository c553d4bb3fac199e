import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { KeyResponse, NewKeyResponse } from '../../../access/keys/key.dto';
import { path } from '../../../common/rest-client';
import { api, serverNow } from '../lib/api';
import { href } from '../router';
import { keyToConnect, person, signInWithKey } from '../session';
import { Button, Field } from '../ui/controls';
import { Dialog, FormDialog } from '../ui/dialog';
import { Notice } from '../ui/feedback';
import { TextBlock } from '../ui/text';

const OVERLAPS = [
  ['0', 'At once'],
  ['3600', 'In an hour'],
  ['86400', 'In a day'],
  ['604800', 'In 7 days'],
  ['2592000', 'In 30 days'],
] as const;

/** When the secret from before the last rotation stops, if it still works. */
export function overlapEnd({ overlap_ends_at: at }: KeyResponse): string | undefined {
  return at !== undefined && Date.parse(at) > serverNow() ? at : undefined;
}

export function RotateDialog(props: {
  of: KeyResponse;
  onIssued: (key: NewKeyResponse) => void;
  onClose: () => void;
}): VNode {
  const { of: key, onIssued, onClose } = props;
  const [overlap, setOverlap] = useState('3600');
  const submit = async (): Promise<void> => {
    const body = { overlap: Number(overlap) };
    const rotated = await api<NewKeyResponse>('POST', path`keys/${key.id}/rotate`, { body });
    onIssued(rotated);
    // This session ends with the old secret, and the sign-in would then cover the only copy of the new one.
    if (key.id === person.value.id) await signInWithKey(rotated.key).catch(() => undefined);
  };
  return (
    <FormDialog title={`Rotate ${key.name}`} verb="Rotate key" submit={submit} onClose={onClose}>
      <p class="muted">It gets a new secret, and keeps its rights, uploads, jobs and calls.</p>
      <Field
        label="The old secret stops"
        hint="Leave time to update its clients. If it has leaked, stop it at once."
        options={OVERLAPS}
        autofocus
        value={overlap}
        onChange={setOverlap}
      />
      {overlapEnd(key) && (
        <Notice tone="warn">
          The secret from before the last rotation still works. Rotating again stops it at once.
        </Notice>
      )}
    </FormDialog>
  );
}

export function IssuedDialog(props: { issued: NewKeyResponse; onClose: () => void }): VNode {
  const { issued, onClose } = props;
  const until = overlapEnd(issued);
  return (
    <Dialog title="Copy the key now" onClose={onClose}>
      <p class="muted">The server keeps only its hash, so it cannot be shown again.</p>
      <TextBlock label={issued.name} text={issued.key} />
      {issued.rotated_at && (
        <p class="muted">
          The old secret {until ? `works until ${new Date(until).toLocaleString()}` : 'has stopped'}
          .
        </p>
      )}
      <footer>
        <a class="button" href={href('connect')} onClick={() => (keyToConnect.value = issued.key)}>
          Connect a client with it
        </a>
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </footer>
    </Dialog>
  );
}
