import type { VNode } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { type ReturnedFile, UNKNOWN_TYPE } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { path } from '../../../common/rest-client';
import { send } from '../lib/api';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { Problem } from '../ui/feedback';
import type { Property } from './shape';

/** The browser reads the object after the click has returned. */
const REVOKE_AFTER_MS = 60_000;

/** What the server says of a file parameter that its author has not described. */
const NO_DESCRIPTION = 'A file';

export function FileField(props: { property: Property; onChange: (files: File[]) => void }): VNode {
  const { name, required, shape } = props.property;
  const { files, description = NO_DESCRIPTION } = shape;
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const report = (): void => props.onChange(Array.from(input.current?.files ?? []));
  const clear = (): void => {
    if (input.current) input.current.value = '';
    input.current?.focus();
    report();
  };
  // A new input is empty, so what was chosen in this one must not be sent after it.
  useEffect(() => () => props.onChange([]), []);
  return (
    <div class="field value-field">
      <div class="field-head">
        <label for={id}>{name}</label>
        <span>{`${files === 'list' ? 'files' : 'file'}${required ? '' : ', optional'}`}</span>
        {!!input.current?.files?.length && (
          <Button kind="quiet" icon="close" label={`Clear ${name}`} onClick={clear} />
        )}
      </div>
      <input
        ref={input}
        type="file"
        class="control"
        id={id}
        multiple={files === 'list'}
        required={required}
        onChange={report}
      />
      {description !== NO_DESCRIPTION && <p class="hint">{description}</p>}
    </div>
  );
}

/** A plain link would not carry the key. */
async function contentOf({ id }: ReturnedFile, resource: unknown): Promise<BlobPart> {
  if (id) return (await send('GET', path`files/${id}/file`, {})).blob();
  const { text, blob } = isObject(resource) ? resource : {};
  if (typeof blob !== 'string') return String(text);
  return Uint8Array.from(atob(blob), (character) => character.charCodeAt(0));
}

export function Download({ file, resource }: { file: ReturnedFile; resource: unknown }): VNode {
  const saving = useAction();
  const save = async (): Promise<void> => {
    // With its own type, a page that a tool wrote could be opened in the console's origin.
    const blob = new Blob([await contentOf(file, resource)], { type: UNKNOWN_TYPE });
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement('a'), { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
  };
  return (
    <>
      <div class="row">
        <Button busy={saving.busy} onClick={() => saving.run(save)}>
          Download {file.name}
        </Button>
      </div>
      <Problem error={saving.error} />
    </>
  );
}
