import { batch, type Signal, signal } from '@preact/signals';
import type { NewKeyResponse } from '../../access/keys/key.dto';
import { api, hasStatus, sessionKey } from './lib/api';
import { POLL_TIMEOUT_MS, queryClient } from './lib/queries';
import { address, mayLeaveFor } from './router';
import { toast } from './ui/feedback';

const LINK = /#link=(.*)$/;

/** A value that outlasts a reload of this tab. */
function stored<Value extends object>(name: string, initial: Value): Signal<Value> {
  const item = `mcp-box:${name}:${location.pathname}`;
  const value = signal((JSON.parse(sessionStorage.getItem(item) ?? 'null') as Value) ?? initial);
  value.subscribe((next) => {
    if (Object.keys(next).length === 0) sessionStorage.removeItem(item);
    else sessionStorage.setItem(item, JSON.stringify(next));
  });
  return value;
}

/** How the sign-in by a link is going. */
export const linkState = signal<'redeeming' | Error>();

/** The key or token whose data the page shows. It stays when a session ends by itself. */
export const person = stored<{ id?: string; isAdmin?: boolean }>('person', {});

/** A key that was just issued or pasted, for the Connect page to put in its settings. */
export const keyToConnect = signal('');

/** Sessions that a later sign-in has replaced, and that have not been revoked yet. */
const replacedKeys = stored<string[]>('replaced', []);

/** Resolves to whether the session has ended. */
function revoke(key: string): Promise<boolean> {
  return api('DELETE', 'console-sessions/current', { key, timeoutMs: POLL_TIMEOUT_MS }).then(
    () => true,
    (error: unknown) => hasStatus(error, 401),
  );
}

async function revokeReplaced(): Promise<void> {
  for (const key of replacedKeys.value) {
    if (await revoke(key)) replacedKeys.value = replacedKeys.value.filter((each) => each !== key);
  }
}

/** Drops all that was loaded or typed. The frame is rendered anew for each person. */
function changePerson(next: typeof person.value): void {
  person.value = next;
  keyToConnect.value = '';
  void queryClient.resetQueries();
}

async function redeem(token = ''): Promise<void> {
  const options = { body: { token }, key: null };
  const session = await api<NewKeyResponse>('POST', 'console-sessions', options);
  const next = { id: session.opened_by?.id, isAdmin: session.scopes.includes('admin') };
  const isOther = next.id !== person.value.id || next.isAdmin !== person.value.isAdmin;
  const previous = sessionKey.value;
  if (previous !== null && isOther && !(await mayLeaveFor(''))) return void revoke(session.key);
  batch(() => {
    if (previous !== null) replacedKeys.value = [...replacedKeys.value, previous];
    sessionKey.value = session.key;
    if (isOther) changePerson(next);
  });
  // A session ends with the session that made its link. In that case the old one is kept until the sign-out.
  if (session.created_by === next.id) await revokeReplaced();
}

export function signInFromLink(): void {
  const token = LINK.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, '', address.value || '#/tools');
  linkState.value = 'redeeming';
  redeem(token).then(
    () => (linkState.value = undefined),
    (error: Error) => {
      linkState.value = sessionKey.value === null ? error : undefined;
      if (!linkState.value) toast(`You are still signed in as before. ${error.message}`);
    },
  );
}

/** The typed key is sent once, and not kept. */
export async function signInWithKey(key: string): Promise<void> {
  const invalid = new Error('That key is not valid.');
  if (!/^[!-~]+$/.test(key)) throw invalid;
  const link = await api<{ path: string }>('POST', 'console-links', { key }).catch((error) => {
    if (hasStatus(error, 403) && /scope/.test(error.message))
      throw new Error('That key has neither the scope admin nor the scope approve.');
    throw hasStatus(error, 401) ? invalid : error;
  });
  await redeem(LINK.exec(link.path)?.[1]);
  linkState.value = undefined;
}

/** Ends every session that this tab has had. */
export async function signOut(): Promise<void> {
  if (!(await mayLeaveFor(''))) return;
  const keys = [sessionKey.value ?? [], replacedKeys.value].flat();
  const ended = await Promise.all(keys.map(revoke));
  batch(() => {
    sessionKey.value = null;
    replacedKeys.value = [];
    changePerson({});
    if (ended.includes(false))
      linkState.value = new Error('Signed out, but the server could not revoke the session’s key.');
  });
}
