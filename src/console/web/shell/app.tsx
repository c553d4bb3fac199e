import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import { sessionKey } from '../lib/api';
import { reloadQueries, useAction, useGet } from '../lib/queries';
import { linkState, person, signInWithKey, signOut } from '../session';
import { Button, Field, Form } from '../ui/controls';
import { Confirmation } from '../ui/dialog';
import { Loading, Notice, Problem, QueryFailure, Toast } from '../ui/feedback';
import { Frame } from './frame';

/** A modal, so that it also covers a dialog that was open when the session ended. */
function SignIn({ problem, wasCutOff }: { problem?: Error; wasCutOff: boolean }): VNode {
  const [key, setKey] = useState('');
  const action = useAction();
  const element = useRef<HTMLDialogElement>(null);
  const open = (): void => void (element.current?.isConnected && element.current.showModal());
  useLayoutEffect(open, []);
  return (
    <dialog ref={element} class="sign-in" aria-label="Sign in" onClose={open}>
      <Form onSubmit={() => action.run(() => signInWithKey(key.trim()))}>
        <img src="assets/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to MCP Box</h1>
        {wasCutOff && <Notice tone="warn">Your session has ended. Sign in to carry on.</Notice>}
        <Field label="Key" type="password" value={key} onChange={setKey} required autofocus />
        <Problem error={action.error ?? problem} />
        <Button kind="primary" busy={action.busy}>
          Sign in
        </Button>
        <p class="hint">
          Use a key with the scope <code>admin</code> or <code>approve</code>. The admin key is in{' '}
          <code>config/admin.key</code> in the server’s home, or in <code>MCP_BOX_ADMIN_KEY</code>.
          Or run <code>mcp-box console</code> for a link that signs you in.
        </p>
      </Form>
    </dialog>
  );
}

export function App(): VNode {
  const key = sessionKey.value;
  const link = linkState.value;
  const [leaving, setLeaving] = useState(false);
  // A session that ends by itself leaves the page in place under the sign-in, with its unsaved work.
  const about = useGet<About>('about');
  // A link can replace one session with another.
  useEffect(() => void reloadQueries(), [key]);

  const leave = async (): Promise<void> => {
    setLeaving(true);
    await signOut();
    setLeaving(false);
  };
  return (
    <>
      {about.data ? (
        <Frame
          key={JSON.stringify(person.value)}
          about={about.data}
          onSignOut={() => void leave()}
        />
      ) : (
        key !== null && <main>{about.error ? <QueryFailure query={about} /> : <Loading />}</main>
      )}
      {key === null && link === 'redeeming' && <Loading />}
      {key === null && link !== 'redeeming' && (
        <SignIn problem={link} wasCutOff={about.data !== undefined && !leaving} />
      )}
      <Confirmation />
      <Toast />
    </>
  );
}
