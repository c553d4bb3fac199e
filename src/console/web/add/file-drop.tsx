import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';

type OnFile = (file: File) => void;

/** Takes a file that is dropped anywhere on its children, before an editor among them can. */
export function DropArea(props: { onFile: OnFile; children: ComponentChildren }): VNode {
  const drop = (event: DragEvent): void => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    event.stopPropagation();
    props.onFile(file);
  };
  const allow = (event: DragEvent): void => {
    if (event.dataTransfer?.types.includes('Files')) event.preventDefault();
  };
  return (
    <div class="stack" onDragOver={allow} onDropCapture={drop}>
      {props.children}
    </div>
  );
}

interface ChooserProps {
  label: string;
  accept: string;
  /** The name of the file that was chosen. */
  chosen?: string;
  onFile: OnFile;
}

export function FileChooser({ label, accept, chosen, onFile }: ChooserProps): VNode {
  const id = useId();
  const choose = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    if (input.files?.[0]) onFile(input.files[0]);
    // So that the same file can be chosen again after it has changed.
    input.value = '';
  };
  return (
    <div class="file-chooser">
      <input id={id} class="unseen" type="file" accept={accept} onChange={choose} />
      <label for={id} class="button">
        {label}
      </label>
      <span class={chosen ? 'mono' : 'hint'}>{chosen ?? 'or drop it here'}</span>
    </div>
  );
}
