import type { VNode } from 'preact';
import type { CallResponse } from '../../../calls/calls.dto';
import { isObject } from '../../../common/is-object';
import { duration, json } from '../lib/format';
import { Badge } from '../ui/feedback';
import { TextBlock } from '../ui/text';

/** Not SVG, which can hold a script. */
const RASTER = /^image\/(png|jpeg|gif|webp|avif|bmp)$/;

function Content({
  block,
  label,
}: {
  block: CallResponse['content'][number];
  label: string;
}): VNode {
  const { type, text, data, mimeType, resource } = block;
  if (type === 'text') return <TextBlock label={label} text={String(text)} />;
  if (type === 'image' && typeof mimeType === 'string' && RASTER.test(mimeType)) {
    const source = `data:${mimeType};base64,${String(data)}`;
    return <img class="result-image" alt="The image that the tool returned" src={source} />;
  }
  if (isObject(resource) && typeof resource.text === 'string')
    return <TextBlock label={String(resource.uri)} text={resource.text} />;
  return <TextBlock label={`${label} (${type})`} text={json(block)} />;
}

export function CallResult({ result }: { result: CallResponse }): VNode {
  const { isError, duration_ms, content, structuredContent, output } = result;
  return (
    <section class="result stack" aria-label="Result">
      <div class="row" role="status">
        <Badge tone={isError ? 'bad' : 'good'}>{isError ? 'error' : 'ok'}</Badge>
        <span class="muted">in {duration(duration_ms)}</span>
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
