import type { ComponentChildren, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { pathTo } from '../lib/exact-json';
import { useAddButton } from '../ui/add-button';
import { Button, Control } from '../ui/controls';
import { blankOf, type Draft, type Member, Members, variantFor } from './draft';
import { ScalarControl } from './scalar-control';
import { ANYTHING, type ListVariant, type ObjectVariant, type Property, type Shape } from './shape';

/** A longer list or dict is edited as JSON, as a control for each item would make typing slow. */
const MAX_ROWS = 100;

const EXAMPLES = new Map([
  ['date-time', '2030-01-31T09:30:00Z'],
  ['time', '09:30:00'],
  ['duration', 'P1DT2H30M'],
  ['uuid', '123e4567-e89b-12d3-a456-426614174000'],
  ['email', 'name@example.com'],
  ['uri', 'https://example.com/'],
  ['ipv4', '192.0.2.1'],
  ['ipv6', '2001:db8::1'],
]);

interface FieldProps {
  /** What is shown as its name. */
  label: ComponentChildren;
  /** Its name for screen readers and in errors, such as `address.lines[0]`. */
  path: string;
  shape: Shape;
  /** An item of a list or a dict is there for as long as its row is. */
  presence: 'optional' | 'required' | 'item';
  draft: Draft | undefined;
  onChange: (draft: Draft | undefined) => void;
  onRemove?: () => void;
}

function meaningOfEmpty({ draft, presence, shape }: FieldProps, isText: boolean): string {
  if (draft === null) return 'null';
  if (draft !== undefined) return isText ? 'Empty text' : '';
  if (presence !== 'optional') return isText ? 'Not sent' : '';
  return shape.default === undefined
    ? 'Not sent'
    : `Not sent. Default: ${JSON.stringify(shape.default)}`;
}

function rowsIn(draft: Draft | undefined): number {
  return Array.isArray(draft) ? draft.length : draft instanceof Members ? draft.all.length : 0;
}

/** One value, with a menu of what to send for it: nothing, null, or one of its types. */
export function ValueField(props: FieldProps): VNode {
  const { label, path, shape, presence, draft, onChange, onRemove } = props;
  const id = useId();
  const [picked, setPicked] = useState(0);
  const { variants, nullable } = shape;
  const preferred = variants[picked] ?? variants[0];
  const hasValue = draft !== undefined && draft !== null;
  const variant = hasValue ? variantFor(draft, shape, preferred) : preferred;

  const isUnsent = draft === undefined && presence === 'optional';
  const typeMode = variant ? String(variants.indexOf(variant)) : 'json';
  const mode = isUnsent ? 'unsent' : draft === null ? 'null' : typeMode;
  const modes = [
    ...(presence === 'optional' ? [['unsent', 'not sent'] as const] : []),
    ...variants.map((each, index) => [String(index), each.label] as const),
    ...(nullable || draft === null ? [['null', 'null'] as const] : []),
    ...(variant ? [] : [['json', 'other JSON'] as const]),
  ];
  const setMode = (chosen: string): void => {
    const next = variants[Number(chosen)];
    if (!next) return onChange(chosen === 'null' ? null : undefined);
    setPicked(Number(chosen));
    onChange(blankOf(next));
  };

  const isText = variant?.kind === 'text' && !variant.format;
  const example = variant?.kind === 'text' && EXAMPLES.get(variant.format ?? '');
  const notes = [...shape.limits, example && `For example: ${example}`].filter(Boolean).join(' ');
  const hint = [shape.description, notes].filter(Boolean).join('\n');
  const placeholder = meaningOfEmpty(props, isText || (variant?.kind === 'any' && hasValue));
  const isNested = variant?.kind === 'list' || variant?.kind === 'object';
  const isGroup = isNested && rowsIn(draft) <= MAX_ROWS;
  const inner = { path, onChange };
  const onEdit = (edited: Draft | undefined): void => {
    // Emptying a control must not switch it to another type.
    if (variant) setPicked(variants.indexOf(variant));
    const staysSent = presence === 'item' || (presence === 'required' && isText);
    onChange(edited ?? (staysSent ? blankOf(variant ?? preferred) : undefined));
  };
  return (
    <div class="field value-field" {...(isGroup && { role: 'group', 'aria-label': path })}>
      <div class="field-head">
        {typeof label === 'string' ? <label for={isGroup ? undefined : id}>{label}</label> : label}
        {!hasValue && mode !== typeMode && variants.length === 1 && <span>{preferred.label}</span>}
        {modes.length === 1 ? (
          <span>{preferred.label}</span>
        ) : (
          <Control aria-label={`Send ${path} as`} options={modes} value={mode} onChange={setMode} />
        )}
        {onRemove && (
          <Button kind="quiet" icon="close" label={`Remove ${path}`} onClick={onRemove} />
        )}
      </div>
      {!isGroup ? (
        <ScalarControl
          id={id}
          aria-label={path}
          aria-describedby={hint ? `${id}-hint` : undefined}
          variant={isNested ? undefined : variant}
          draft={draft}
          onChange={onEdit}
          placeholder={placeholder}
          required={mode === typeMode && !isText && !(hasValue && variant?.kind !== 'number')}
        />
      ) : variant.kind === 'list' && (hasValue || !variant.length) ? (
        <Items {...inner} variant={variant} items={(draft ?? []) as Draft[]}>
          {hasValue ? 'Empty list' : placeholder}
        </Items>
      ) : variant.kind === 'object' && hasValue ? (
        <div class="nested">
          <MemberFields {...inner} variant={variant} members={draft as Members} />
        </div>
      ) : (
        <div class="row">
          <Button icon="plus" label={`Fill in ${path}`} onClick={() => onChange(blankOf(variant))}>
            Fill in
          </Button>
          <span class="hint">{placeholder}</span>
        </div>
      )}
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

interface ItemsProps {
  path: string;
  variant: ListVariant;
  items: Draft[];
  onChange: (items: Draft[]) => void;
  /** What it means while it has no items. */
  children: string;
}

function Items({ path, variant, items, onChange, children }: ItemsProps): VNode {
  const add = (): void => onChange([...items, blankOf(variant.itemAt(items.length).variants[0])]);
  const adding = useAddButton('item', add, path);
  const remove = (index: number): void => {
    adding.focus();
    onChange(items.toSpliced(index, 1));
  };
  return (
    <div class={items.length > 0 ? 'nested' : undefined}>
      {items.map((item, index) => (
        <ValueField
          key={index}
          label={`[${index}]`}
          path={`${path}[${index}]`}
          shape={variant.itemAt(index)}
          presence="item"
          draft={item}
          onChange={(edited) => onChange(items.with(index, edited ?? null))}
          onRemove={variant.length ? undefined : () => remove(index)}
        />
      ))}
      {!variant.length && adding.render(items.length === 0 && children)}
    </div>
  );
}

interface MemberFieldsProps {
  path: string;
  variant: ObjectVariant;
  members: Members;
  onChange: (members: Members) => void;
  /** Labels a field with its title, where it has one. */
  titled?: boolean;
  /** Returns the field of a property that needs one of its own. */
  customField?: (property: Property) => VNode | undefined;
}

/** A field for each property of an object, and a row for each of its other keys. */
export function MemberFields(props: MemberFieldsProps): VNode {
  const { path, variant, members, onChange, titled, customField } = props;
  const properties = variant.properties();
  const others = variant.others?.() ?? ANYTHING;
  const add = (): void => {
    const added = { key: '', value: blankOf(others.variants[0]), isAdded: true };
    onChange(new Members([...members.all, added]));
  };
  const adding = useAddButton('key', add, path || 'the arguments');

  const field = (property: Property): VNode => {
    const { name, shape, required } = property;
    const title = titled ? shape.title : undefined;
    return (
      customField?.(property) ?? (
        <ValueField
          key={name}
          label={title ?? name}
          path={title ?? pathTo(path, name)}
          shape={shape}
          presence={required ? 'required' : 'optional'}
          draft={members.get(name)}
          onChange={(edited) => onChange(members.with(name, edited))}
        />
      )
    );
  };
  const row = (member: Member, index: number): VNode | false => {
    const { key, value, isAdded } = member;
    if (!isAdded && properties.some(({ name }) => name === key)) return false;
    const change = (changes: Partial<Member>): void =>
      onChange(new Members(members.all.with(index, { ...member, ...changes })));
    const remove = (): void => {
      adding.focus();
      onChange(new Members(members.all.toSpliced(index, 1)));
    };
    const keyControl = (
      <Control
        mono
        rows={1}
        aria-label={`Key ${index + 1} of ${path || 'the arguments'}`}
        placeholder="Key"
        value={key}
        onChange={(edited) => change({ key: edited, isAdded: true })}
      />
    );
    return (
      <ValueField
        key={index}
        label={keyControl}
        path={pathTo(path, key)}
        shape={others}
        presence="item"
        draft={value}
        onChange={(edited) => change({ value: edited ?? null })}
        onRemove={remove}
      />
    );
  };
  const isEmpty = properties.length + members.all.length === 0;
  return (
    <>
      {properties.map(field)}
      {members.all.map(row)}
      {variant.others && adding.render(isEmpty && 'Empty object')}
    </>
  );
}
