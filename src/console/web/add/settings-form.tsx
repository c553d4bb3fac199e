import { keepPreviousData, useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { kindOfAddress } from '../../../common/source-address';
import type { ListedServer } from '../../../tools/previews/previews.dto';
import { api } from '../lib/api';
import { useDebounced } from '../lib/hooks';
import { POLL_TIMEOUT_MS, useAction } from '../lib/queries';
import { usePreview } from '../preview/use-preview';
import { href } from '../router';
import { Button, Field, Form } from '../ui/controls';
import { Await, Badge, Problem } from '../ui/feedback';
import { Setting } from '../ui/layout';
import { DropArea, FileChooser } from './file-drop';
import { useUploadOptions } from './upload-options';

const EXAMPLE = `{
  "mcpServers": {
    "time": { "command": "uvx", "args": ["mcp-server-time"] }
  }
}`;

function Server({ server, text }: { server: ListedServer; text: string }): VNode {
  const { name, source = '', needs, reason } = server;
  const options = useUploadOptions(name, kindOfAddress(source) === 'remote');
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [published, setPublished] = useState<string>();
  const preview = usePreview((upload) => setPublished(upload.name));
  const values = Object.fromEntries(needs.map((need) => [need, typed[need]?.trim() ?? '']));
  const submit = (): void =>
    preview.start(() => ({ ...options.body(), settings: { text, server: name, values } }));
  return (
    <section class="panel settings pasted-server" aria-label={name}>
      <header>
        <h2>{name}</h2>
        {reason ? <Badge tone="warn">Cannot be added</Badge> : <code>{source}</code>}
      </header>
      {reason && <p class="panel-body muted">{reason}</p>}
      {published && (
        <p class="panel-body row" role="status">
          <Badge tone="good">Published</Badge>
          <a href={href('tools', published)}>Open {published}</a>
        </p>
      )}
      {!reason && !published && (
        <Form class="" onSubmit={submit}>
          <div class="panel-body stack">
            {options.nameFields}
            {needs.map((need) => (
              <Field
                label={need}
                note="a placeholder in the settings"
                type="password"
                required
                value={typed[need] ?? ''}
                onChange={(value) => setTyped({ ...typed, [need]: value })}
              />
            ))}
          </div>
          {options.policySettings}
          <footer class="row">
            <Problem error={preview.error} />
            <Button kind="primary" label={`Preview ${name}`} busy={preview.busy}>
              Preview
            </Button>
          </footer>
        </Form>
      )}
      {preview.dialog}
    </section>
  );
}

export function SettingsForm(): VNode {
  const [typed, setTyped] = useState('');
  const text = useDebounced(typed);
  const opening = useAction();
  const listing = useQuery({
    queryKey: ['previews/servers', text],
    queryFn: async ({ signal }) => {
      const options = { body: { text }, signal, timeoutMs: POLL_TIMEOUT_MS };
      return {
        text,
        ...(await api<{ servers: ListedServer[] }>('POST', 'previews/servers', options)),
      };
    },
    enabled: text.trim() !== '',
    placeholderData: keepPreviousData,
  });
  const onFile = (file: File): void => opening.run(async () => setTyped(await file.text()));
  return (
    <DropArea onFile={onFile}>
      <div class="panel settings">
        <Setting
          title="A client’s settings"
          about="From Claude, Cursor or VS Code. Each server becomes an upload, and its keys become secrets."
        >
          <Field
            label="mcp.json"
            mono
            rows={8}
            placeholder={EXAMPLE}
            value={typed}
            onChange={setTyped}
          />
          <FileChooser label="Choose a file" accept=".json,.jsonc" onFile={onFile} />
          <Problem error={opening.error} />
        </Setting>
      </div>
      {text.trim() && (
        <Await query={listing}>
          {(listed) =>
            listed.servers.map((server) => (
              <Server key={server.name} server={server} text={listed.text} />
            ))
          }
        </Await>
      )}
    </DropArea>
  );
}
