import { signal } from '@preact/signals';
import type { NewKeyResponse } from '../../../access/keys/key.dto';
import { ApiError } from '../../../common/rest-client';
import { api, sessionKey } from '../lib/api';
import { address, mayLeaveFor } from '../router';

const LINK = /#link=(.*)$/;

/** How the sign-in by a link is going. */
export const linkState = signal<'redeeming' | Error>();

async function redeem(token = ''): Promise<void> {
  const options = { body: { token }, key: null };
  sessionKey.value = (await api<NewKeyResponse>('POST', 'console-sessions', options)).key;
}

export function signInFromLink(): void {
  const token = LINK.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, '', address.value || '#/tools');
  linkState.value = 'redeeming';
  redeem(token).then(
    () => (linkState.value = undefined),
    (error: Error) => (linkState.value = error),
  );
}

/** The typed key is sent once, and not kept. */
export async function signInWithKey(key: string): Promise<void> {
  const invalid = new Error('That key is not valid.');
  if (!/^[!-~]+$/.test(key)) throw invalid;
  const link = await api<{ path: string }>('POST', 'console-links', { key }).catch((error) => {
    const status = error instanceof ApiError && error.status;
    if (status === 403 && /scope/.test((error as Error).message))
      throw new Error('That key has neither the scope admin nor the scope approve.');
    throw status === 401 ? invalid : error;
  });
  await redeem(LINK.exec(link.path)?.[1]);
  linkState.value = undefined;
}

export async function signOut(): Promise<void> {
  if (!(await mayLeaveFor(''))) return;
  // Revoking a key cuts off its open requests, perhaps this one too. The next one tells.
  await api('DELETE', 'console-sessions/current').catch(() => undefined);
  await api('GET', 'about').catch(() => undefined);
  if (sessionKey.value === null) return;
  sessionKey.value = null;
  linkState.value = new Error('Signed out, but the server could not revoke the session’s key.');
}
