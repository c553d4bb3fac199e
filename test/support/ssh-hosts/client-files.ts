import { type Account, ACCOUNTS, BEHIND_HOSTNAME, hasSecret, PASSWORD } from './accounts';
import type { Files } from './files';

interface ClientSide {
  port: number;
  hostKey: string;
  identityFile: string;
  knownHostsFile: string;
}

/** The client's ~/.ssh, by file name. */
export function clientFiles({ port, hostKey, identityFile, knownHostsFile }: ClientSide): Files {
  const secrets = ACCOUNTS.filter(hasSecret).map(({ name }) => [`${name}.secret`, [PASSWORD]]);
  return {
    ...Object.fromEntries(secrets),
    known_hosts: ['127.0.0.1', BEHIND_HOSTNAME].map((name) => `[${name}]:${port} ${hostKey}`),
    config: [
      ...ACCOUNTS.flatMap((account) => hostBlock(account, port)),
      // ssh takes ~ from passwd, not HOME: its defaults would be the developer's own files.
      'Host *',
      `    IdentityFile "${identityFile}"`,
      '    IdentitiesOnly yes',
      '    IdentityAgent none',
      `    UserKnownHostsFile "${knownHostsFile}"`,
      '    GlobalKnownHostsFile /dev/null',
    ],
  };
}

function hostBlock({ name, proxyJump }: Account, port: number) {
  return [
    `Host ${name}`,
    `    HostName ${proxyJump ? BEHIND_HOSTNAME : '127.0.0.1'}`,
    `    User ${name}`,
    `    Port ${port}`,
    ...(proxyJump ? [`    ProxyJump ${proxyJump}`] : []),
    '',
  ];
}
