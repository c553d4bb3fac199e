import type { VNode } from 'preact';
import { useAction, type Work } from '../lib/queries';
import { Button, type ButtonProps } from './controls';
import { Problem } from './feedback';

type Props = Omit<ButtonProps, 'busy' | 'onClick'> & { action: Work };

/** A button that is busy while its action runs, and shows a failure beside itself. */
export function ActionButton({ action, ...button }: Props): VNode {
  const { busy, error, run } = useAction();
  return (
    <>
      <Button {...button} busy={busy} onClick={() => run(action)} />
      <Problem error={error} />
    </>
  );
}
