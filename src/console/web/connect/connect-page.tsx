import type { RenderableProps, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import {
  CLIENTS,
  type ClientSetting,
  clientSettings,
  SECRET_PLACEHOLDER,
} from '../../../common/client-settings';
import { json } from '../lib/format';
import { href } from '../router';
import { keyToConnect } from '../session';
import { Field } from '../ui/controls';
import { Notice } from '../ui/feedback';
import { PageHead, Panel, Tabs } from '../ui/layout';
import { TextBlock } from '../ui/text';

function Transport(props: RenderableProps<{ title: string; setting: ClientSetting }>): VNode {
  const { where, settings, command } = props.setting;
  return (
    <Panel title={props.title}>
      <div class="panel-body stack">
        {props.children}
        {command && <TextBlock label="Run this" text={command} />}
        <TextBlock label={`${command ? 'Or put' : 'Put'} this in ${where}`} text={json(settings)} />
      </div>
    </Panel>
  );
}

function keyAdvice({ oauth, needs_key }: About): string {
  if (oauth) return 'Without one, the client asks its user to sign in.';
  return needs_key ? 'This server needs one.' : 'Without one, a client gets no SSH hosts.';
}

export function ConnectPage({ client, about }: { client?: string; about: About }): VNode {
  const key = keyToConnect.value;
  useEffect(() => () => void (keyToConnect.value = ''), []);
  const all = clientSettings(about, key.trim());
  const shown = CLIENTS.find((name) => name === client) ?? CLIENTS[0];
  const { http, stdio } = all[shown];
  const secrets = about.server?.secrets ?? [];
  const hint = (
    <>
      {keyAdvice(about)} <a href={href('access', 'keys')}>Issue a key.</a>
    </>
  );
  return (
    <>
      <PageHead
        title="Connect"
        about={
          <span>
            Any MCP client finds this server at <code>{about.mcp_url}</code>
          </span>
        }
      />
      <Tabs
        current={href('connect', shown)}
        tabs={CLIENTS.map((name) => [href('connect', name), all[name].title])}
      />
      <div class="split even">
        <Transport title="Over HTTP" setting={http}>
          <Field
            label="Key"
            note={about.needs_key ? undefined : 'optional'}
            placeholder="Paste one to fill it in below"
            hint={hint}
            value={key}
            onChange={(typed) => (keyToConnect.value = typed)}
          />
        </Transport>
        {stdio && (
          <Transport title="Over stdio" setting={stdio}>
            <p class="muted">
              For a client on the server’s own machine. It starts a process of its own, with this
              server’s tools and limits as they are now, and an admin’s rights.
            </p>
            {secrets.length > 0 && (
              <Notice tone="warn">
                <span>
                  Secrets are not shown. Replace <code>{SECRET_PLACEHOLDER}</code> with the server’s
                  own for <code>{secrets.join(', ')}</code>. Or put them in the .env of the server’s
                  home, and they are no longer needed here.
                </span>
              </Notice>
            )}
          </Transport>
        )}
      </div>
    </>
  );
}
