import type { RenderableProps, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Schema } from '../../../common/schema-reference';
import { formatJson, parseJson } from '../lib/exact-json';
import { Control, Form } from '../ui/controls';
import { draftOf, fitted, Members, readDraft } from './draft';
import { objectOf, type ObjectVariant } from './shape';

/** The one state behind the fields of an object and its JSON, so that the two cannot differ. */
export interface Values {
  readonly variant: ObjectVariant;
  readonly members: Members;
  /** What is sent, unless there is a problem. */
  readonly json: string;
  readonly problem?: string;
  readonly setMembers: (members: Members) => void;
  readonly setJson: (json: string) => void;
}

interface State {
  /** The schema that the members were entered for. */
  readonly variant?: ObjectVariant;
  readonly members: Members;
  /** Present while the JSON is what was edited last. */
  readonly typed?: { readonly json: string; readonly problem?: string };
}

function membersIn(json: string): Members | string {
  try {
    const draft = draftOf(parseJson(json));
    return draft instanceof Members ? draft : 'The JSON must be an object, such as {"a": 1}.';
  } catch (error) {
    return `The JSON cannot be read. ${(error as Error).message}`;
  }
}

export function useValues(schema: Schema, initial?: (variant: ObjectVariant) => Members): Values {
  const variant = useMemo(() => objectOf(schema), [JSON.stringify(schema)]);
  const [entered, setEntered] = useState<State>(() => ({
    members: initial?.(variant) ?? new Members(),
  }));
  return useMemo(() => {
    const { members, typed }: State =
      entered.variant === variant ? entered : { members: fitted(entered.members, variant) };
    const { json, problems } = readDraft(members);
    const setJson = (text: string): void => {
      const found = membersIn(text);
      const isValid = found instanceof Members;
      const problem = isValid ? undefined : found;
      setEntered({ variant, members: isValid ? found : members, typed: { json: text, problem } });
    };
    return {
      variant,
      members,
      json: typed?.json ?? formatJson(json),
      problem: typed ? typed.problem : problems[0],
      setMembers: (edited) => setEntered({ variant, members: edited }),
      setJson,
    };
  }, [entered, variant]);
}

export function JsonView({ values, note }: { values: Values; note?: string }): VNode {
  return (
    <details class="json-view">
      <summary>Edit as JSON</summary>
      <Control
        mono
        rows={3}
        aria-label="Arguments as JSON"
        value={values.json}
        onChange={values.setJson}
      />
      <p class={values.problem ? 'hint invalid' : 'hint'} aria-live="polite">
        {values.problem ?? `This is what Run sends. ${note ?? ''}`}
      </p>
    </details>
  );
}

/** A string may have several lines, so its field is a text area, in which Enter would not submit. */
function submitOnEnter(event: KeyboardEvent): void {
  const { target, key, shiftKey, ctrlKey, metaKey, isComposing } = event;
  if (!(target instanceof HTMLTextAreaElement) || key !== 'Enter' || isComposing) return;
  if (shiftKey || (target.rows > 1 && !ctrlKey && !metaKey)) return;
  event.preventDefault();
  target.form?.requestSubmit();
}

export function ValuesForm(props: RenderableProps<{ onSubmit: () => void }>): VNode {
  return (
    <div onKeyDown={submitOnEnter}>
      <Form onSubmit={props.onSubmit}>{props.children}</Form>
    </div>
  );
}
