import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import {
  ARCHIVE_NAME,
  isGitUrl,
  kindOfAddress,
  nameOfAddress,
} from '../../../common/source-address';
import type { SourceRequest } from '../../../tools/sources/source-request.dto';
import { useFields } from '../lib/hooks';
import { type Pair, trimmedRecordOf } from '../lib/pairs';
import { type Progress, sendArchive } from '../preview/preview-request';
import { usePreview } from '../preview/use-preview';
import { Button, Field, Form } from '../ui/controls';
import { Problem } from '../ui/feedback';
import { Setting } from '../ui/layout';
import { Rows } from '../ui/rows';
import { DropArea, FileChooser } from './file-drop';
import { openPublished, useUploadOptions } from './upload-options';

interface Props {
  suggestedName: string;
  isRemote?: boolean;
  source: (progress: Progress) => SourceRequest | Promise<SourceRequest>;
  children: ComponentChildren;
}

function SourceForm({ suggestedName, isRemote, source, children }: Props): VNode {
  const options = useUploadOptions(suggestedName, isRemote);
  const preview = usePreview(openPublished);
  const submit = (): void =>
    preview.start(async (progress) => ({ ...options.body(), source: await source(progress) }));
  return (
    <>
      <Form class="panel settings" onSubmit={submit}>
        {children}
        <Setting title="Naming" about="A prefix avoids a clash with other tools of the same names.">
          {options.nameFields}
        </Setting>
        {!isRemote && options.secretsSetting}
        {options.policySettings}
        <footer>
          <Problem error={preview.error} />
          <Button kind="primary" busy={preview.busy}>
            Preview
          </Button>
        </footer>
      </Form>
      {preview.dialog}
    </>
  );
}

function useCommand(entryHint: string): [Pick<SourceRequest, 'entry' | 'args'>, VNode] {
  const [{ entry, args }, bind] = useFields({ entry: '', args: '' });
  return [
    { entry: entry || undefined, args: args.split('\n').flatMap((line) => line.trim() || []) },
    <Setting title="Command" about="How the server is started.">
      <Field label="Arguments" note="one on each line" mono rows={3} {...bind('args')} />
      <Field label="Entry" note="optional" mono hint={entryHint} {...bind('entry')} />
    </Setting>,
  ];
}

export function ProjectForm(): VNode {
  const [{ url }, bind] = useFields({ url: '' });
  const [archive, setArchive] = useState<File>();
  const [command, commandSetting] = useCommand(
    'The file, module or script to start, if it has several.',
  );
  const choose = (file: File): void => {
    setArchive(file);
    bind('url').onChange('');
  };
  const type = (text: string): void => {
    setArchive(undefined);
    bind('url').onChange(text);
  };
  // Any other URL would be taken for a remote server's.
  const git = isGitUrl(url) ? url : `git+${url}`;
  const source = async (progress: Progress): Promise<SourceRequest> => {
    if (archive)
      return { source: await sendArchive(archive, progress), origin: archive.name, ...command };
    if (kindOfAddress(url)) return { source: git, ...command };
    throw new Error('Choose an archive, or type a git URL such as https://example.com/tools.git.');
  };
  const suggestedName =
    archive?.name.replace(ARCHIVE_NAME, '').trim() ?? (url && nameOfAddress(git));
  return (
    <DropArea onFile={choose}>
      <SourceForm suggestedName={suggestedName} source={source}>
        <Setting
          title="Project"
          about="Python or Node, as a zip, tar or tar.gz, or in a public repository."
        >
          <FileChooser
            label="Choose an archive"
            accept=".zip,.tar,.tgz,.gz"
            chosen={archive?.name}
            onFile={choose}
          />
          <Field
            label="Git URL"
            note="instead of an archive"
            mono
            placeholder="https://example.com/tools.git#v1.2"
            {...bind('url')}
            onChange={type}
          />
        </Setting>
        {commandSetting}
      </SourceForm>
    </DropArea>
  );
}

export function PackageForm(): VNode {
  const [{ address }, bind] = useFields({ address: '' });
  const [command, commandSetting] = useCommand(
    'The command or module to start, if it has several.',
  );
  const source = (): SourceRequest => {
    if (kindOfAddress(address) === 'package') return { source: address, ...command };
    throw new Error('Say where the package is published: write pypi:NAME or npm:NAME.');
  };
  return (
    <SourceForm suggestedName={nameOfAddress(address)} source={source}>
      <Setting
        title="Published server"
        about="An MCP server from PyPI or npm. It runs in a sandbox."
      >
        <Field
          label="Package"
          mono
          required
          placeholder="pypi:mcp-server-time"
          hint="Write pypi:NAME or npm:NAME, and @VERSION if you do not want the newest."
          {...bind('address')}
        />
      </Setting>
      {commandSetting}
    </SourceForm>
  );
}

export function RemoteForm(): VNode {
  const [{ url, ...oauth }, bind] = useFields({
    url: '',
    client_id: '',
    client_secret: '',
    scope: '',
  });
  const [headers, setHeaders] = useState<Pair[]>([]);
  const source = (): SourceRequest => {
    if (kindOfAddress(url) !== 'remote')
      throw new Error('Write the URL of an MCP server, such as https://example.com/mcp.');
    const hasOAuth = Object.values(oauth).some(Boolean);
    if (hasOAuth && !(oauth.client_id && oauth.client_secret))
      throw new Error('OAuth needs both a client id and a client secret.');
    return { source: url, headers: trimmedRecordOf(headers, 'header'), ...(hasOAuth && { oauth }) };
  };
  return (
    <SourceForm isRemote suggestedName={nameOfAddress(url)} source={source}>
      <Setting
        title="Remote server"
        about="A hosted MCP server. For a private address, list its host in the policy."
      >
        <Field label="URL" mono required placeholder="https://example.com/mcp" {...bind('url')} />
      </Setting>
      <Setting
        title="Credentials"
        about="A credential becomes a secret when you publish. Write ${NAME} for one that is already stored."
      >
        <Rows
          noun="header"
          columns={{ name: 'Authorization', value: 'Bearer …' }}
          rows={headers}
          onChange={setHeaders}
        />
        <details>
          <summary>OAuth client credentials</summary>
          <div class="pair">
            <Field label="Client id" {...bind('client_id')} />
            <Field label="Client secret" type="password" {...bind('client_secret')} />
            <Field label="Scope" note="optional" {...bind('scope')} />
          </div>
        </details>
      </Setting>
    </SourceForm>
  );
}
