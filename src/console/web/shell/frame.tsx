import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import { KeysTab } from '../access/keys-tab';
import { RolesTab } from '../access/roles-tab';
import { SecretsTab } from '../access/secrets-tab';
import { ActivityPage } from '../activity/activity-page';
import { AddPage } from '../add/add-page';
import { ApprovalPage } from '../approvals/approval-page';
import { DecidedTab, WaitingTab } from '../approvals/inbox';
import { RulesTab } from '../approvals/rules-tab';
import { useWaitingCount, WaitingCount } from '../approvals/waiting-count';
import { ConnectPage } from '../connect/connect-page';
import { DocsPage } from '../docs/docs-page';
import { HostsPage } from '../hosts/hosts-page';
import { queryClient, reloadQueries } from '../lib/queries';
import { address, href, segmentsOf } from '../router';
import { RunningPage } from '../running/running-page';
import { ToolsPage } from '../tools/tools-page';
import { UploadPage } from '../tools/upload-page';
import { ToolPage } from '../try/tool-page';
import { Button } from '../ui/controls';
import { Icon } from '../ui/icon';
import { switchTheme } from './theme';

const SECTIONS = [
  ['tools', 'Tools'],
  ['running', 'Running'],
  ['activity', 'Activity'],
  ['approvals', 'Approvals'],
  ['hosts', 'Hosts'],
  ['docs', 'Docs'],
  ['access', 'Access'],
  ['connect', 'Connect'],
] as const;

function isAdmin({ caller }: About): boolean {
  return caller.scopes.includes('admin');
}

function approvalsPageAt(name: string | undefined, about: About): VNode {
  if (name === 'rules') return <RulesTab isAdmin={isAdmin(about)} />;
  if (name === 'decided') return <DecidedTab />;
  // Whether a call is one's own depends on who is signed in.
  return name ? <ApprovalPage key={`${name} ${about.caller.id}`} id={name} /> : <WaitingTab />;
}

function pageAt([section, name, tab]: string[], about: About): VNode {
  switch (section) {
    case 'approvals':
      return approvalsPageAt(name, about);
    case 'running':
      return <RunningPage />;
    case 'activity':
      return <ActivityPage key={tab} tab={name} upload={tab} />;
    case 'hosts':
      return <HostsPage tab={name} about={about} />;
    case 'docs':
      return <DocsPage about={about} />;
    case 'access':
      if (name === 'roles') return <RolesTab />;
      return name === 'secrets' ? <SecretsTab /> : <KeysTab ownId={about.caller.id} />;
    case 'connect':
      return <ConnectPage client={name} about={about} />;
    case 'add':
      return <AddPage kind={name} template={tab} />;
    case 'catalogue':
      return name ? <ToolPage key={name} name={name} /> : <ToolsPage catalogue about={about} />;
    default:
      return name ? <UploadPage key={name} name={name} tab={tab} /> : <ToolsPage about={about} />;
  }
}

/** Says on any page that the server does not answer, and reloads the page's data once it does. */
function Outage(): VNode | null {
  const { error } = useWaitingCount();
  const isDown = error !== null;
  useEffect(() => (isDown ? () => void reloadQueries() : undefined), [isDown]);
  if (!error) return null;
  return (
    <div class="notice bad outage" role="alert">
      {error.message} This page may be out of date.
    </div>
  );
}

export function Frame({ about, onSignOut }: { about: About; onSignOut: () => void }): VNode {
  const sections = SECTIONS.filter(([name]) => isAdmin(about) || name === 'approvals');
  const wanted = segmentsOf(address.value);
  const segments = isAdmin(about) || wanted[0] === 'approvals' ? wanted : ['approvals'];
  const current = SECTIONS.find(([name]) => name === segments[0])?.[0] ?? 'tools';
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    scrollTo(0, 0);
    // The link that was followed may be gone, and the focus with it.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [segments[0], segments[1]]);
  // The tabs of a page share its queries, so switching tabs reloads them.
  useEffect(
    () => void queryClient.invalidateQueries({}, { cancelRefetch: false }),
    [segments.join('/')],
  );
  return (
    <div class="frame">
      <button class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <aside>
        <a class="brand" href={href(isAdmin(about) ? 'tools' : 'approvals')}>
          <img src="assets/icon.svg" alt="" width="24" height="24" />
          MCP Box
        </a>
        <nav aria-label="Main">
          {sections.map(([name, label]) => (
            <a href={href(name)} aria-current={name === current ? 'page' : undefined}>
              <Icon name={name} />
              {label}
              {name === 'approvals' && <WaitingCount />}
            </a>
          ))}
        </nav>
        <footer>
          <span class="hint">Version {about.version}</span>
          <Button kind="quiet" icon="theme" label="Switch theme" onClick={switchTheme} />
          <Button kind="quiet" icon="leave" label="Sign out" onClick={onSignOut} />
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Outage />
        {pageAt(segments, about)}
      </main>
    </div>
  );
}
