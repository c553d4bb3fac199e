import type { VNode } from 'preact';
import { formatJson } from '../lib/exact-json';
import { Control } from '../ui/controls';
import { type Draft, draftOfPlain, isChoice, readDraft, Typed } from './draft';
import type { Variant } from './shape';

export interface ScalarProps {
  /** Absent where no variant can show the value, which is then edited as JSON. */
  variant?: Variant;
  draft: Draft | undefined;
  /** With `undefined` where the control has been emptied. */
  onChange: (draft: Draft | undefined) => void;
  /** What it means while it is empty. */
  placeholder: string;
  /** Whether the browser refuses to submit it empty. */
  required: boolean;
  id: string;
  'aria-label': string;
  'aria-describedby'?: string;
}

/** A date picker would show any other text as empty. */
function isDate(text: string): boolean {
  return /^(?!0000)\d{4}-/.test(text) && new Date(text).toJSON()?.slice(0, 10) === text;
}

function textOf(draft: Draft | undefined): string {
  if (draft === undefined || draft === null) return '';
  return draft instanceof Typed ? draft.text : formatJson(readDraft(draft).json);
}

export function ScalarControl({ variant, draft, onChange, ...control }: ScalarProps): VNode {
  if (variant?.kind === 'choice') {
    const { placeholder, ...select } = control;
    const chosen = variant.choices.find(({ value }) => isChoice(draft, value));
    const options = variant.choices.map(
      ({ value, label }) => [JSON.stringify(value), label] as const,
    );
    return (
      <Control
        {...select}
        options={chosen ? options : [['', placeholder], ...options]}
        value={chosen ? JSON.stringify(chosen.value) : ''}
        onChange={(json) => onChange(json ? draftOfPlain(JSON.parse(json)) : undefined)}
      />
    );
  }
  if (variant?.kind === 'text') {
    const value = typeof draft === 'string' ? draft : '';
    const change = (text: string): void => onChange(text || undefined);
    if (variant.format !== 'date' || (value && !isDate(value)))
      return <Control {...control} rows={1} value={value} onChange={change} />;
    const onInput = (event: Event): void => change((event.target as HTMLInputElement).value);
    return (
      <input {...control} type="date" class="control" max="9999-12-31" {...{ value, onInput }} />
    );
  }
  const reading = variant?.kind === 'number' || variant?.kind === 'any' ? variant.kind : 'json';
  return (
    <Control
      {...control}
      mono={reading !== 'number'}
      rows={reading === 'number' ? undefined : 1}
      value={textOf(draft)}
      onChange={(text) => onChange(text ? new Typed(text, reading) : undefined)}
    />
  );
}
