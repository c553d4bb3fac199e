import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { callForText } from '../lib/api';
import { useAction, useLoad } from '../lib/hooks';
import { useFields } from '../lib/use-fields';
import { Button, Control, Form, Search } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Await, Problem } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { TextBlock } from '../ui/text';

/** An entry of `llms_search`'s answer, which is written for a model. */
const HIT = /^- \[(.*?)\]\((?:<(\S+?)>|([^\s)]+))\)(?:: (.*))?\n {2}In: (.*)$/gm;

const SCOPES = [
  ['index', 'Titles'],
  ['full', 'Full text'],
] as const;

type Opened = { title: string; url: string };

function Reader({ title, url, onClose }: Opened & { onClose: () => void }): VNode {
  const page = useLoad(() => callForText('llms_fetch', { url }), []);
  return (
    <Dialog wide title={title} onClose={onClose}>
      <Await loaded={page}>{(text) => <TextBlock label="As a model reads it" text={text} />}</Await>
    </Dialog>
  );
}

function Answer({ text }: { text: string }): VNode {
  const [opened, setOpened] = useState<Opened>();
  const hits = [...text.matchAll(HIT)];
  if (!hits[0]) return <TextBlock label="Answer" text={text} />;
  return (
    <>
      <div class="cards panel">
        {hits.map(([, title = '', quoted = '', url = quoted, about, place]) => (
          <button onClick={() => setOpened({ title, url })}>
            <span>
              <strong>{title}</strong>
              {about && <span>{about}</span>}
              <span class="hint">{place}</span>
            </span>
            <Icon name="chevron" />
          </button>
        ))}
      </div>
      <p class="hint description">{text.slice(text.indexOf('\n'), hits[0].index).trim()}</p>
      {opened && <Reader {...opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}

export function DocSearch({ domains }: { domains: readonly string[] }): VNode {
  const [{ query, source, scope }, bind] = useFields({ query: '', source: '', scope: 'index' });
  const [answer, setAnswer] = useState<string>();
  const searching = useAction();
  const search = async (): Promise<void> => {
    const within = source ? { source, scope } : {};
    setAnswer(query.trim() ? await callForText('llms_search', { query, ...within }) : undefined);
  };
  const sources = [['', 'All sources'] as const, ...domains.map((name) => [name, name] as const)];
  return (
    <>
      <Form class="filters wide" onSubmit={() => searching.run(search)}>
        <Search label="Search the documentation" {...bind('query')} />
        <Control aria-label="Source" options={sources} {...bind('source')} />
        {source && <Control aria-label="Scope" options={SCOPES} {...bind('scope')} />}
        <Button busy={searching.busy}>Search</Button>
      </Form>
      <Problem error={searching.error} />
      {answer !== undefined && <Answer text={answer} />}
    </>
  );
}
