import type { RenderableProps, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { QuestionsResponse } from '../../../calls/calls.dto';
import { isObject } from '../../../common/is-object';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { Problem } from '../ui/feedback';
import { draftOfPlain, Members } from './draft';
import { MemberFields } from './fields';
import type { ObjectVariant } from './shape';
import { useValues, ValuesForm } from './values-form';

/** In a question, MCP has the client fill in the defaults. A tool applies its own. */
function defaultsOf({ properties }: ObjectVariant): Members {
  return properties().reduce(
    (members, { name, shape }) =>
      shape.default === undefined ? members : members.with(name, draftOfPlain(shape.default)),
    new Members(),
  );
}

/** The address is shown whole, since the tool's author chose it. */
function Address({ url }: { url: string }): VNode {
  if (!/^https?:\/\//i.test(url)) return <code class="address">{url}</code>;
  return (
    <a class="address" href={url} target="_blank" rel="noopener noreferrer">
      {url}
    </a>
  );
}

type QuestionProps = RenderableProps<{
  /** The first is shown. Give the component a new key when that changes. */
  requests: QuestionsResponse['inputRequests'];
  /** Sends the body of an answer. */
  onAnswer: (body: string) => Promise<unknown>;
}>;

/** A tool's question: a form, or an address to open. */
export function Question({ requests, onAnswer, children }: QuestionProps): VNode {
  const [[key, { params = {} }] = ['', {}]] = Object.entries(requests);
  const { message, requestedSchema, url } = params;
  const hasForm = isObject(requestedSchema);
  const values = useValues(hasForm ? requestedSchema : { properties: {} }, defaultsOf);
  const answering = useAction();
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    element.current?.scrollIntoView({ block: 'nearest' });
    // Do not take the focus from someone who is typing in the editor.
    if (!document.activeElement?.closest('.cm-editor')) element.current?.focus();
  }, []);

  const answer = (action: 'accept' | 'decline' | 'cancel'): void =>
    answering.run(async () => {
      const hasContent = action === 'accept' && hasForm;
      if (hasContent && values.problem) throw new Error(values.problem);
      // Joined as text, so that numbers keep their digits.
      const result = `{"action":"${action}"${hasContent ? `,"content":${values.json}` : ''}}`;
      await onAnswer(`{"inputResponses":{${JSON.stringify(key)}:${result}}}`);
    });
  return (
    <div class="question" role="group" aria-label="Question" tabIndex={-1} ref={element}>
      <ValuesForm onSubmit={() => answer('accept')}>
        <p class="question-text">{String(message)}</p>
        {typeof url === 'string' && <Address url={url} />}
        <MemberFields
          titled
          path=""
          variant={values.variant}
          members={values.members}
          onChange={values.setMembers}
        />
        <div class="row">
          <Button kind="primary" busy={answering.busy}>
            {hasForm ? 'Answer' : 'Continue'}
          </Button>
          <Button onClick={() => answer('decline')}>Decline</Button>
          <Button onClick={() => answer('cancel')}>Dismiss</Button>
          {children}
        </div>
        <Problem error={answering.error} />
      </ValuesForm>
    </div>
  );
}
