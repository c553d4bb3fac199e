import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { JSON_FIELD } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Problem } from '../ui/feedback';
import { CallResult } from './call-result';
import { MemberFields } from './fields';
import { FileField } from './files';
import { OpenCall } from './open-call';
import { ParkedCall } from './parked-call';
import type { Property } from './shape';
import { useCall } from './use-call';
import { JsonView, useValues, ValuesForm } from './values-form';

export interface Tool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema?: unknown;
  readonly annotations?: unknown;
}

/** The JSON alone, or a form with that and the chosen files. */
function bodyOf(json: string, files: readonly (readonly [string, File])[]): string | FormData {
  if (files.length === 0) return json;
  const form = new FormData();
  form.append(JSON_FIELD, json);
  for (const [name, file] of files) form.append(name, file);
  return form;
}

/** `version` changes with the tool's code. */
export function ToolForm({ tool, version }: { tool: Tool; version?: string }): VNode {
  const { name, description, inputSchema, annotations } = tool;
  const values = useValues(isObject(inputSchema) ? inputSchema : { properties: {} });
  const { variant, members } = values;
  const [chosen, setChosen] = useState<ReadonlyMap<string, File[]>>(new Map());
  // A result, or a failure, is shown only beside the inputs that it came with.
  const inputs = useMemo(() => ({}), [values, chosen, version]);
  const [tried, setTried] = useState<object>();
  const call = useCall(inputs);
  const { progress } = call;
  const running = useAction();

  // The JSON may name a file too, as by its link.
  const takesFiles = (each: Property): boolean =>
    each.shape.files !== undefined && members.get(each.name) === undefined;
  const files = variant
    .properties()
    .filter(takesFiles)
    .flatMap((each) => (chosen.get(each.name) ?? []).map((file) => [each.name, file] as const));
  const fileField = (property: Property): VNode | undefined =>
    takesFiles(property) ? (
      <FileField
        key={property.name}
        property={property}
        onChange={(picked) => setChosen((last) => new Map(last).set(property.name, picked))}
      />
    ) : undefined;

  const isOpen = progress?.reply.status !== undefined;
  const run = async (): Promise<void> => {
    if (isOpen) return;
    setTried(inputs);
    if (values.problem) throw new Error(values.problem);
    if (isObject(annotations) && annotations.destructiveHint === true) {
      const text = 'This is a real call, and the tool says that it may change or delete things.';
      if (!(await confirm({ title: `Run ${name}?`, text, verb: 'Run' }))) return;
    }
    await call.start(name, bodyOf(values.json, files)).catch((error: unknown) => {
      setTried(undefined);
      throw error;
    });
  };
  const reply = progress?.reply;
  return (
    <>
      <div class="panel-body">
        <ValuesForm onSubmit={() => running.run(run)}>
          {description && <p class="description">{description}</p>}
          <MemberFields
            path=""
            variant={variant}
            members={members}
            onChange={values.setMembers}
            customField={fileField}
          />
          <JsonView values={values} note={files.length > 0 ? 'The files go with it.' : ''} />
          <div class="row">
            <Button kind="primary" icon="play" busy={running.busy || isOpen}>
              Run
            </Button>
            {running.busy && <Button onClick={() => void call.stop()}>Stop</Button>}
          </div>
          <Problem error={(tried ?? inputs) === inputs ? running.error : undefined} />
        </ValuesForm>
      </div>
      {reply?.requestState ? (
        <ParkedCall
          key={reply.requestState}
          state={reply.requestState}
          reply={reply}
          onAnswer={call.answer}
          onCancel={call.stop}
        />
      ) : (
        reply?.status && <OpenCall accepted={reply} onEnd={call.end} />
      )}
      {!isOpen && progress?.replied === inputs && (
        <CallResult
          reply={progress.reply}
          isDirect={progress.isDirect}
          isOutdated={progress.began !== inputs}
        />
      )}
    </>
  );
}
