export const PASSWORD = `open 'se' "same" $HOME \\n`;

/** Only the hosts' own /etc/hosts has this name, so the way to it leads through a jump. */
export const BEHIND_HOSTNAME = 'behind.invalid';

/** Each account has the alias of the same name. */
export interface Account {
  name: string;
  shell?: string;
  sudo?: 'PASSWD' | 'NOPASSWD';
  sudoDefaults?: string;
  doas?: boolean;
  keyless?: boolean;
  proxyJump?: string;
}

export const ACCOUNTS: Account[] = [
  { name: 'direct' },
  { name: 'jump' },
  { name: 'behind', proxyJump: 'jump' },
  { name: 'sudoer', sudo: 'PASSWD' },
  { name: 'strict', sudo: 'PASSWD', sudoDefaults: 'timestamp_timeout=0' },
  { name: 'nopasswd', sudo: 'NOPASSWD' },
  { name: 'requiretty', sudo: 'PASSWD', sudoDefaults: 'requiretty' },
  { name: 'doas', doas: true },
  { name: 'keyless', keyless: true },
  ...['dash', 'zsh', 'fish', 'tcsh'].map((shell): Account => ({
    name: shell,
    shell,
    sudo: 'PASSWD',
  })),
];

export const hasSecret = (account: Account) => account.sudo === 'PASSWD' || account.keyless;
