import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import { api, sessionKey } from '../lib/api';
import { useLoad } from '../lib/hooks';
import { useShared } from '../lib/shared';
import { Confirmation } from '../ui/dialog';
import { Await, Loading, Toast } from '../ui/feedback';
import { Frame } from './frame';
import { linkState, signOut } from './session';
import { SignIn } from './sign-in';

export function App(): VNode {
  const key = useShared(sessionKey);
  const link = useShared(linkState);
  const [leaving, setLeaving] = useState(false);
  // A session that ends by itself leaves the page in place under the sign-in, with its unsaved work.
  const lastKey = useRef(key);
  lastKey.current = key ?? lastKey.current;
  const about = useLoad(
    async () => (key ? api<About>('GET', 'about') : undefined),
    [lastKey.current],
  );

  const leave = async ({ caller }: About): Promise<void> => {
    setLeaving(true);
    await signOut(caller.id);
    if (sessionKey.value === null) about.set(undefined);
    setLeaving(false);
  };
  return (
    <>
      {(key !== null || about.value) && (
        <Await loaded={about}>
          {(value) => value && <Frame about={value} onSignOut={() => void leave(value)} />}
        </Await>
      )}
      {key === null && link === 'redeeming' && <Loading />}
      {key === null && link !== 'redeeming' && (
        <SignIn problem={link} wasCutOff={about.value !== undefined && !leaving} />
      )}
      <Confirmation />
      <Toast />
    </>
  );
}
