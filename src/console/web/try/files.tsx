import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { type ReturnedFile, UNKNOWN_TYPE } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { path } from '../../../common/rest-client';
import { send } from '../lib/api';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { Problem } from '../ui/feedback';
import type { SchemaField } from './schema-fields';

/** The browser reads the object after the click has returned. */
const REVOKE_AFTER_MS = 60_000;

export function FileField(props: { field: SchemaField; onChange: (files: File[]) => void }): VNode {
  const { name, kind, type, required, description } = props.field;
  const id = useId();
  return (
    <div class="field">
      <div class="field-head">
        <label for={id}>{name}</label>
        <span>{required ? type : `${type}, optional`}</span>
      </div>
      <input
        type="file"
        class="control"
        id={id}
        multiple={kind === 'files'}
        required={required}
        onChange={({ currentTarget }) => props.onChange(Array.from(currentTarget.files ?? []))}
      />
      {description && <p class="hint">{description}</p>}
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
