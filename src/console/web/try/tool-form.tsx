import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { CallResponse } from '../../../calls/calls.dto';
import { isObject } from '../../../common/is-object';
import { path } from '../../../common/rest-client';
import { api } from '../lib/api';
import { useAction } from '../lib/hooks';
import type { Binding } from '../lib/use-fields';
import { Button, Field, Form } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Problem } from '../ui/feedback';
import { CallResult } from './call-result';
import { argumentsOf, fieldsOf, type SchemaField } from './schema-fields';

export interface Tool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: unknown;
  readonly annotations?: unknown;
}

function ArgumentField({ field, ...control }: Binding & { field: SchemaField }): VNode {
  const { name, kind, type, required, description, fallback, choices } = field;
  const unset = fallback === undefined ? '' : `${fallback} (default)`;
  return (
    <Field
      {...control}
      label={name}
      note={[type, !required && 'optional'].filter(Boolean).join(', ')}
      hint={description}
      placeholder={fallback}
      // An empty string and an empty list are values too.
      required={required && kind !== 'text' && kind !== 'lines'}
      options={choices && [['', unset], ...choices]}
      rows={kind === 'number' ? undefined : kind === 'json' || kind === 'lines' ? 3 : 1}
      mono={kind === 'json'}
    />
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

export function ToolForm({ tool }: { tool: Tool }): VNode {
  const { name, description, inputSchema, annotations } = tool;
  const fields = fieldsOf(isObject(inputSchema) ? inputSchema : {});
  const [texts, setTexts] = useState<ReadonlyMap<string, string>>(new Map());
  const [result, setResult] = useState<CallResponse>();
  const running = useAction();
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);

  const run = async (): Promise<void> => {
    const body = argumentsOf(fields, texts);
    if (isObject(annotations) && annotations.destructiveHint === true) {
      const text = 'This is a real call, and the tool says that it may change or delete things.';
      if (!(await confirm({ title: `Run ${name}?`, text, verb: 'Run' }))) return;
    }
    setResult(undefined);
    stop.current = new AbortController();
    setResult(
      await api<CallResponse>('POST', path`call/${name}`, { body, signal: stop.current.signal }),
    );
  };
  return (
    <>
      <div class="panel-body" onKeyDown={submitOnEnter}>
        <Form onSubmit={() => running.run(run)}>
          {description && <p class="description">{description}</p>}
          {fields.map((field) => (
            <ArgumentField
              key={field.name}
              field={field}
              value={texts.get(field.name) ?? ''}
              onChange={(text) => setTexts((last) => new Map(last).set(field.name, text))}
            />
          ))}
          <div class="row">
            <Button kind="primary" icon="play" busy={running.busy}>
              Run
            </Button>
            {running.busy && <Button onClick={() => stop.current?.abort()}>Stop</Button>}
          </div>
          <Problem error={running.error} />
        </Form>
      </div>
      {result && <CallResult result={result} />}
    </>
  );
}
