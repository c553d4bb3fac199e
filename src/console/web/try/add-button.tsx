import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from '../ui/controls';

interface AddButton {
  /** Stands right after the rows. */
  render(note: string | false): VNode;
  /** For a row that is removed, with which the focus would be lost. */
  focus(): void;
}

/** The button that adds a row to a list or a dict, and moves the focus into that row. */
export function useAddButton(noun: string, path: string, add: () => void): AddButton {
  const element = useRef<HTMLDivElement>(null);
  const hasAdded = useRef(false);
  useLayoutEffect(() => {
    const row = hasAdded.current ? element.current?.previousElementSibling : undefined;
    row?.querySelector<HTMLElement>('input, textarea, select[id]')?.focus();
    hasAdded.current = false;
  });
  const onClick = (): void => {
    hasAdded.current = true;
    add();
  };
  return {
    render: (note) => (
      <div class="row" ref={element}>
        <Button icon="plus" label={`Add ${noun} to ${path || 'the arguments'}`} onClick={onClick}>
          Add {noun}
        </Button>
        {note && <span class="hint">{note}</span>}
      </div>
    ),
    focus: () => element.current?.querySelector('button')?.focus(),
  };
}
