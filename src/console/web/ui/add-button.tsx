import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './controls';

interface AddButton {
  /** Render it right after the rows. */
  render(note?: string | false): VNode;
  /** Call it before removing a row, so that the focus is not lost. */
  focus(): void;
}

/** The button that adds a row to a list or a dict, and moves the focus into that row. */
export function useAddButton(noun: string, add: () => void, list?: string): AddButton {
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
        <Button icon="plus" label={list && `Add ${noun} to ${list}`} onClick={onClick}>
          Add {noun}
        </Button>
        {note && <span class="hint">{note}</span>}
      </div>
    ),
    focus: () => element.current?.querySelector('button')?.focus(),
  };
}
