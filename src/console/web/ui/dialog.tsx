import { signal } from '@preact/signals';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../lib/queries';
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
      <div class="stack">{children}</div>
    </dialog>
  );
}

export type FormEvents = { onDone?: () => void; onClose: () => void };
type FormDialogProps = DialogProps & FormEvents & { verb: string; submit: () => Promise<unknown> };

/** Stays open, with what was typed, until `submit` succeeds. Then it calls `onDone` and closes. */
export function FormDialog({ verb, submit, onDone, children, ...dialog }: FormDialogProps): VNode {
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <Form onSubmit={() => action.run(() => submit().then(onDone).then(dialog.onClose))}>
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

const asked = signal<Question & { answer: (yes: boolean) => void }>();

export function confirm(question: Question): Promise<boolean> {
  asked.value?.answer(false);
  return new Promise((resolve) => {
    const answer = (yes: boolean): void => {
      asked.value = undefined;
      resolve(yes);
    };
    asked.value = { ...question, answer };
  });
}

export function confirmDiscard(text: string): Promise<boolean> {
  return confirm({ title: 'Discard your changes?', text, verb: 'Discard' });
}

/** For a record that is saved whole and has no etag. Throws unless it is as it was, or the user agrees. */
export async function confirmOverwrite(
  name: string,
  base: object,
  present?: object,
): Promise<void> {
  if (JSON.stringify(present) === JSON.stringify(base)) return;
  const text = `It was ${present ? 'changed' : 'removed'} after you opened this form.`;
  if (!(await confirm({ title: `Save ${name} anyway?`, text, verb: 'Save' })))
    throw new Error(`Nothing was saved. ${text}`);
}

export function Confirmation(): VNode | null {
  const question = asked.value;
  if (!question) return null;
  const { title, text, verb, answer } = question;
  return (
    <Dialog title={title} onClose={() => answer(false)}>
      <p class="muted">{text}</p>
      <footer>
        <Button onClick={() => answer(false)}>Cancel</Button>
        <Button kind="danger" onClick={() => answer(true)}>
          {verb}
        </Button>
      </footer>
    </Dialog>
  );
}
