import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAction } from '../lib/hooks';
import { Button, Field, Form } from '../ui/controls';
import { Notice, Problem } from '../ui/feedback';
import { signInWithKey } from './session';

/** A modal, so that it also covers a dialog that was open when the session ended. */
export function SignIn({ problem, wasCutOff }: { problem?: Error; wasCutOff: boolean }): VNode {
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
        <Field label="Admin key" type="password" value={key} onChange={setKey} required autofocus />
        <Problem error={action.error ?? problem} />
        <Button kind="primary" busy={action.busy}>
          Sign in
        </Button>
        <p class="hint">
          The key is in <code>config/admin.key</code> in the server’s home, or in{' '}
          <code>MCP_BOX_ADMIN_KEY</code>. Or run <code>mcp-box console</code> for a link that signs
          you in.
        </p>
      </Form>
    </dialog>
  );
}
