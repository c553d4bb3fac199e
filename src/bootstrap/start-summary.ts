import { type INestApplication, Logger } from '@nestjs/common';
import { AdminKey } from '../access/admin-key';
import { ADMIN } from '../access/caller';
import { whyKeyIsAlwaysNeeded } from '../access/trust';
import { clientSettings } from '../common/client-settings';
import { VERSION } from '../common/version';
import { type Listen, Settings } from '../config/settings';
import { LINK_MINUTES, SignInService } from '../console/sign-in.service';
import { mcpUrls, reachableHost } from '../http/urls';
import { SandboxService } from '../sandbox/sandbox.service';
import { Store } from '../storage/store';

function describeKey({ file }: AdminKey): string {
  return file ? `in ${file}` : 'from MCP_BOX_ADMIN_KEY';
}

export function startSummary(app: INestApplication, address: Listen): string {
  const settings = app.get(Settings);
  const sandbox = app.get(SandboxService).status;
  const host = reachableHost(address);
  const { mcp, sse } = mcpUrls(settings, host);
  const admin = `http://${host}:${address.adminPort}`;
  const link = app.get(SignInService).newLink(ADMIN);
  const needs_key = whyKeyIsAlwaysNeeded(settings) !== undefined;
  const { claude } = clientSettings({ mcp_url: mcp, needs_key }, needs_key ? '<admin key>' : '');
  return `
MCP Box ${VERSION} is serving.

  MCP        ${mcp}  (older clients: ${sse})
  Admin      ${admin}
  Store      ${app.get(Store).description}
  Sandbox    ${sandbox.name}${sandbox.problem ? ', which does not work here: see the warning' : ''}
  Admin key  ${describeKey(app.get(AdminKey))}

Open the console. This link signs you in once, within ${LINK_MINUTES} minutes:

  ${admin}${link.path}

Settings for an MCP client:

  ${JSON.stringify(claude.http.settings)}

`;
}

export function logWarnings(app: INestApplication): void {
  const logger = new Logger('Box');
  const { access, listen } = app.get(Settings);
  const { problem, warnings } = app.get(SandboxService).status;
  if (problem) logger.warn(`Uploads and their calls will be refused. ${problem}`);
  for (const warning of [...warnings, ...app.get(Store).warnings()]) logger.warn(warning);
  if (listen && access.mode === 'open') {
    logger.warn('MCP_BOX_AUTH=open: whoever reaches this server may use it with no key.');
  }
}
