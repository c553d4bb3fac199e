import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { attempt } from '../../../common/attempt';
import { returnedFileIn } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { formatJson, memberOf, parseJson } from '../lib/exact-json';
import { duration, json } from '../lib/format';
import { Badge, Notice } from '../ui/feedback';
import { TextBlock } from '../ui/text';
import { Download } from './files';
import type { LogLine, Reply } from './reply';

/** Not SVG, which can hold a script. */
const RASTER = /^image\/(png|jpeg|gif|webp|avif|bmp)$/;

/** Indents JSON text, unless that would change more than whitespace. */
function indented(text: string): string {
  const formatted = /^[[{]/.test(text) && attempt(() => formatJson(parseJson(text)));
  return formatted && formatted.replace(/\s/g, '') === text.replace(/\s/g, '') ? formatted : text;
}

function Content({ block, reply }: { block: Record<string, unknown>; reply: Reply }): VNode {
  const { type, text, data, mimeType, resource } = block;
  const label = reply.isError ? 'Error' : 'Result';
  const file = returnedFileIn(block);
  if (file) return <Download file={file} resource={resource} />;
  if (type === 'text') {
    // A returned string is shown as it is, even if it looks like JSON.
    const isString = memberOf(reply.structured, 'result') === text;
    return <TextBlock label={label} text={isString ? String(text) : indented(String(text))} />;
  }
  if (type === 'image' && typeof mimeType === 'string' && RASTER.test(mimeType)) {
    const source = `data:${mimeType};base64,${String(data)}`;
    return <img class="result-image" alt="The image that the tool returned" src={source} />;
  }
  if (isObject(resource) && typeof resource.text === 'string')
    return <TextBlock label={String(resource.uri)} text={resource.text} />;
  return <TextBlock label={`${label} (${String(type)})`} text={json(block)} />;
}

export function Messages({ lines }: { lines: readonly LogLine[] }): VNode | null {
  const text = lines.map(({ level, text }) => `[${level}] ${text}`).join('\n');
  return text ? <TextBlock label="Messages" text={text} /> : null;
}

interface CallResultProps {
  reply: Reply;
  /** Whether it ended in its first request, so that its duration is the tool's alone. */
  isDirect: boolean;
  /** Whether the form or the tool changed while the call ran. */
  isOutdated: boolean;
}

export function CallResult({ reply, isDirect, isOutdated }: CallResultProps): VNode {
  const { isError, duration_ms, content, structured, output, lines } = reply;
  const element = useRef<HTMLElement>(null);
  // Enter runs the tool from the top of a long form. A call that ends later must not move the page.
  useEffect(() => void (isDirect && element.current?.scrollIntoView({ block: 'nearest' })), []);
  return (
    <section class="result stack" aria-label="Result" ref={element}>
      <div class="row" role="status">
        <Badge tone={isError ? 'bad' : isOutdated ? 'plain' : 'good'}>
          {isError ? 'error' : 'ok'}
        </Badge>
        {isDirect && <span class="muted">in {duration(duration_ms)}</span>}
      </div>
      {isOutdated && (
        <Notice tone="warn">
          This call began before the last change to its arguments or its tool.
        </Notice>
      )}
      {content.map((block) => (
        <Content block={block} reply={reply} />
      ))}
      {content.length === 0 && structured === undefined && (
        <p class="muted">The tool returned nothing.</p>
      )}
      <Messages lines={lines} />
      {output && <TextBlock label="Printed" text={output.trimEnd()} />}
      {structured !== undefined && (
        <details open={content.length === 0}>
          <summary>Structured result</summary>
          <TextBlock label="JSON" text={formatJson(structured)} />
        </details>
      )}
    </section>
  );
}
