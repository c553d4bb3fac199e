import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { CallResponse } from '../../../calls/calls.dto';
import { returnedFileIn } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { path } from '../../../common/rest-client';
import { ANSWER_SOON, api } from '../lib/api';
import { duration, json } from '../lib/format';
import { type Binding } from '../lib/hooks';
import { useAction } from '../lib/queries';
import { Button, Field, Form } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Badge, Problem } from '../ui/feedback';
import { TextBlock } from '../ui/text';
import { Download, FileField } from './files';
import { OpenCall } from './open-call';
import { argumentsOf, bodyOf, fieldsOf, type SchemaField, takesFiles } from './schema-fields';

export interface Tool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: unknown;
  readonly annotations?: unknown;
}

const ROWS: Partial<Record<SchemaField['kind'], number>> = {
  text: 1,
  choice: 1,
  any: 1,
  json: 3,
  lines: 3,
};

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
      rows={ROWS[kind]}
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

/** Not SVG, which can hold a script. */
const RASTER = /^image\/(png|jpeg|gif|webp|avif|bmp)$/;

function Content({ block, label }: { block: Record<string, unknown>; label: string }): VNode {
  const { type, text, data, mimeType, resource } = block;
  const file = returnedFileIn(block);
  if (file) return <Download file={file} resource={resource} />;
  if (type === 'text') return <TextBlock label={label} text={String(text)} />;
  if (type === 'image' && typeof mimeType === 'string' && RASTER.test(mimeType)) {
    const source = `data:${mimeType};base64,${String(data)}`;
    return <img class="result-image" alt="The image that the tool returned" src={source} />;
  }
  if (isObject(resource) && typeof resource.text === 'string')
    return <TextBlock label={String(resource.uri)} text={resource.text} />;
  return <TextBlock label={`${label} (${String(type)})`} text={json(block)} />;
}

/** What `get_call` brings has no duration of the call itself. */
type Result = Pick<CallResponse, 'isError' | 'content' | 'structuredContent' | 'output'> & {
  duration_ms?: number;
};

function CallResult({ result }: { result: Result }): VNode {
  const { isError, duration_ms, content, structuredContent, output } = result;
  return (
    <section class="result stack" aria-label="Result">
      <div class="row" role="status">
        <Badge tone={isError ? 'bad' : 'good'}>{isError ? 'error' : 'ok'}</Badge>
        {duration_ms !== undefined && <span class="muted">in {duration(duration_ms)}</span>}
      </div>
      {content.map((block) => (
        <Content block={block} label={isError ? 'Error' : 'Result'} />
      ))}
      {content.length === 0 && structuredContent === undefined && (
        <p class="muted">The tool returned nothing.</p>
      )}
      {output && <TextBlock label="Printed" text={output.trimEnd()} />}
      {structuredContent !== undefined && (
        <details>
          <summary>Structured result</summary>
          <TextBlock label="JSON" text={json(structuredContent)} />
        </details>
      )}
    </section>
  );
}

export function ToolForm({ tool }: { tool: Tool }): VNode {
  const { name, description, inputSchema, annotations } = tool;
  const fields = fieldsOf(isObject(inputSchema) ? inputSchema : {});
  const [texts, setTexts] = useState<ReadonlyMap<string, string>>(new Map());
  const [files, setFiles] = useState<ReadonlyMap<string, File[]>>(new Map());
  const [result, setResult] = useState<Result>();
  const [accepted, setAccepted] = useState<CallResponse>();
  const running = useAction();
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);

  const run = async (): Promise<void> => {
    if (accepted) return;
    const body = bodyOf(argumentsOf(fields, texts), files);
    if (isObject(annotations) && annotations.destructiveHint === true) {
      const text = 'This is a real call, and the tool says that it may change or delete things.';
      if (!(await confirm({ title: `Run ${name}?`, text, verb: 'Run' }))) return;
    }
    setResult(undefined);
    const { signal } = (stop.current = new AbortController());
    const options = { body, signal, headers: ANSWER_SOON };
    const answer = await api<CallResponse>('POST', path`call/${name}`, options);
    if (answer.status) setAccepted(answer);
    else setResult(answer);
  };
  const onEnd = (answer: CallResponse): void => {
    setAccepted(undefined);
    setResult({ ...answer, duration_ms: undefined });
  };
  return (
    <>
      <div class="panel-body" onKeyDown={submitOnEnter}>
        <Form onSubmit={() => running.run(run)}>
          {description && <p class="description">{description}</p>}
          {fields.map((field) =>
            takesFiles(field) ? (
              <FileField
                key={field.name}
                field={field}
                onChange={(chosen) => setFiles((last) => new Map(last).set(field.name, chosen))}
              />
            ) : (
              <ArgumentField
                key={field.name}
                field={field}
                value={texts.get(field.name) ?? ''}
                onChange={(text) => setTexts((last) => new Map(last).set(field.name, text))}
              />
            ),
          )}
          <div class="row">
            <Button kind="primary" icon="play" busy={running.busy || accepted !== undefined}>
              Run
            </Button>
            {running.busy && <Button onClick={() => stop.current?.abort()}>Stop</Button>}
          </div>
          <Problem error={running.error} />
        </Form>
      </div>
      {accepted && <OpenCall accepted={accepted} onEnd={onEnd} />}
      {result && <CallResult result={result} />}
    </>
  );
}
