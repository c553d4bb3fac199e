import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

/** The text of a dialog's next step. It takes the focus, since the button that had it is gone. */
export function FirstFocus({ children }: { children: ComponentChildren }): VNode {
  const element = useRef<HTMLParagraphElement>(null);
  useEffect(() => element.current?.focus(), []);
  return (
    <p ref={element} class="muted first-focus" tabIndex={-1}>
      {children}
    </p>
  );
}
