import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Binding } from '../lib/hooks';
import { Icon, type IconName } from './icon';

export interface ButtonProps {
  children?: ComponentChildren;
  kind?: 'primary' | 'danger' | 'quiet';
  icon?: IconName;
  /** For a button whose text alone does not say what it does. */
  label?: string;
  busy?: boolean;
  disabled?: boolean;
  /** Without one, the button submits its form. */
  onClick?: () => void;
}

export function Button(props: ButtonProps): VNode {
  const { children, kind = '', icon, label, busy, disabled, onClick } = props;
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={`button ${kind} ${children ? '' : 'square'}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={disabled}
      onClick={onClick}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface ControlProps extends Binding {
  placeholder?: string;
  required?: boolean;
  autofocus?: boolean;
  type?: 'text' | 'password' | 'search';
  /** Makes it a text area. */
  rows?: number;
  /** Makes it a list to choose from: each value with its label. */
  options?: readonly (readonly [string, string])[];
  mono?: boolean;
  id?: string;
  'aria-label'?: string;
  'aria-describedby'?: string;
}

const NO_TYPING_AIDS = { spellcheck: false, autocomplete: 'off', autocapitalize: 'off' } as const;

export function Control({ onChange, options, type, rows, mono, ...rest }: ControlProps): VNode {
  const common = {
    ...rest,
    class: mono ? 'control mono' : 'control',
    onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value),
  };
  if (options) {
    return (
      <select {...common}>
        {options.map(([value, label]) => (
          <option value={value}>{label}</option>
        ))}
      </select>
    );
  }
  const typed = { ...common, ...NO_TYPING_AIDS };
  if (rows) return <textarea {...typed} rows={rows} />;
  // Preact has a separate type for each kind of input.
  if (type === 'password') return <input {...typed} type="password" />;
  return type === 'search' ? <input {...typed} type="search" /> : <input {...typed} type="text" />;
}

interface FieldProps extends ControlProps {
  label: string;
  /** Shown beside the label. */
  note?: string;
  hint?: ComponentChildren;
}

export function Field({ label, note, hint, ...control }: FieldProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <div class="field-head">
        <label for={id}>{label}</label>
        {note && <span>{note}</span>}
      </div>
      <Control {...control} id={id} aria-describedby={hint ? `${id}-hint` : undefined} />
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

export function Search({ label, ...control }: Binding & { label: string }): VNode {
  return (
    <div class="search">
      <Icon name="search" />
      <Control {...control} type="search" placeholder={label} aria-label={label} />
    </div>
  );
}

interface ChecksProps {
  label: string;
  options: readonly (readonly [value: string, hint?: string])[];
  chosen: readonly string[];
  onChange: (chosen: string[]) => void;
}

export function Checks({ label, options, chosen, onChange }: ChecksProps): VNode {
  const toggle = (value: string): void =>
    onChange(chosen.includes(value) ? chosen.filter((each) => each !== value) : [...chosen, value]);
  return (
    <div class="checks" role="group" aria-label={label}>
      {options.map(([value, hint]) => (
        <label key={value}>
          <input type="checkbox" checked={chosen.includes(value)} onChange={() => toggle(value)} />
          <code>{value}</code>
          {hint && <span class="hint">{hint}</span>}
        </label>
      ))}
    </div>
  );
}

export function Form(props: RenderableProps<{ class?: string; onSubmit: () => void }>): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    props.onSubmit();
  };
  return (
    <form class={props.class ?? 'stack'} onSubmit={submit}>
      {props.children}
    </form>
  );
}
