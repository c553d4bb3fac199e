import type { NewKeyResponse } from '../../../access/keys/key.dto';
import { ApiError, path } from '../../../common/rest-client';
import { api, sessionKey } from '../lib/api';
import { Shared } from '../lib/shared';
import { address, mayLeaveFor } from '../router';

const LINK = /#link=(.*)$/;

/** How the sign-in by a link is going. */
export const linkState = new Shared<'redeeming' | Error | undefined>(undefined);

async function redeem(token = ''): Promise<void> {
  const { key } = await api<NewKeyResponse>('POST', 'console-sessions', {
    body: { token },
    key: null,
  });
  sessionKey.set(key);
}

export function signInFromLink(): void {
  const token = LINK.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, '', address.value || '#/tools');
  linkState.set('redeeming');
  redeem(token).then(
    () => linkState.set(undefined),
    (error: Error) => linkState.set(error),
  );
}

/** The typed key is sent once, and not kept. */
export async function signInWithKey(key: string): Promise<void> {
  const invalid = new Error('That key is not valid.');
  if (!/^[!-~]+$/.test(key)) throw invalid;
  const link = await api<{ path: string }>('POST', 'console-links', { key }).catch(
    (error: unknown) => {
      throw error instanceof ApiError && error.status === 401 ? invalid : error;
    },
  );
  await redeem(LINK.exec(link.path)?.[1]);
  linkState.set(undefined);
}

export async function signOut(keyId: string): Promise<void> {
  if (!(await mayLeaveFor(''))) return;
  // Revoking a key cuts off its open requests, perhaps this one too. The next one tells.
  await api('DELETE', path`keys/${keyId}`).catch(() => undefined);
  await api('GET', 'about').catch(() => undefined);
  if (sessionKey.value === null) return;
  sessionKey.set(null);
  linkState.set(new Error('Signed out, but the server could not revoke the session’s key.'));
}
