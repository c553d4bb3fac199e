import type { VNode } from 'preact';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { Facts } from '../ui/facts';

export type Sourced = Pick<
  UploadDetail,
  'kind' | 'source' | 'prefix' | 'entry' | 'args' | 'archive' | 'headers'
>;

const KINDS: Readonly<Record<string, string>> = {
  file: 'Python file',
  project: 'Project',
  package: 'Published server',
  remote: 'Remote server',
};

export function sourceFacts(upload: Sourced): (readonly [label: string, value: string])[] {
  const facts = {
    Kind: KINDS[upload.kind] ?? upload.kind,
    'Comes from': upload.source,
    Entry: upload.entry,
    Arguments: upload.args
      ?.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word)))
      .join(' '),
    Headers: upload.headers?.join(', '),
    Prefix: upload.prefix,
  };
  return Object.entries(facts).flatMap(([label, value]) =>
    value ? [[label, value] as const] : [],
  );
}

export function SourceFacts({ upload }: { upload: Sourced }): VNode {
  return <Facts of={Object.fromEntries(sourceFacts(upload))} />;
}
