import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../lib/hooks';
import { Shared, useShared } from '../lib/shared';
import { Button, Form } from './controls';
import { Problem } from './feedback';

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. The browser holds the focus inside, and gives it back. */
export function Dialog({ title, wide, onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} class={wide ? 'wide' : ''} aria-labelledby={id} onCancel={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <Button kind="quiet" icon="close" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

/** Stays open, with what was typed, until `submit` succeeds. */
export function FormDialog(
  props: DialogProps & { verb: string; submit: () => Promise<unknown> },
): VNode {
  const { verb, submit, children, ...dialog } = props;
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <Form onSubmit={() => action.run(() => submit().then(dialog.onClose))}>
        {children}
        <Problem error={action.error} />
        <footer>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button kind="primary" busy={action.busy}>
            {verb}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}

interface Question {
  readonly title: string;
  readonly text: string;
  readonly verb: string;
}

const asked = new Shared<(Question & { answer: (yes: boolean) => void }) | undefined>(undefined);

export function confirm(question: Question): Promise<boolean> {
  asked.value?.answer(false);
  return new Promise((resolve) => {
    const answer = (yes: boolean): void => {
      asked.set(undefined);
      resolve(yes);
    };
    asked.set({ ...question, answer });
  });
}

export function Confirmation(): VNode | null {
  const question = useShared(asked);
  if (!question) return null;
  const { title, text, verb, answer } = question;
  return (
    <Dialog title={title} onClose={() => answer(false)}>
      <div class="stack">
        <p class="muted">{text}</p>
        <footer>
          <Button onClick={() => answer(false)}>Cancel</Button>
          <Button kind="danger" onClick={() => answer(true)}>
            {verb}
          </Button>
        </footer>
      </div>
    </Dialog>
  );
}
