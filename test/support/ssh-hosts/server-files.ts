import { ACCOUNTS, BEHIND_HOSTNAME } from './accounts';
import type { Files } from './files';

const FIRST_UID = 42_000;
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** The hosts' /etc and /home, by path from the root. */
export function serverFiles(passwordHash: string, publicKey: string): Files {
  const homes = ACCOUNTS.map(({ name, keyless }) =>
    keyless ? [`home/${name}/.hushlogin`, []] : [`home/${name}/.ssh/authorized_keys`, [publicKey]],
  );
  return {
    ...accountFiles(passwordHash),
    ...privilegeFiles(),
    ...Object.fromEntries(homes),
    'etc/hosts': [`127.0.0.1 localhost test-host ${BEHIND_HOSTNAME}`],
    'etc/nsswitch.conf': ['passwd', 'group', 'shadow', 'hosts'].map((base) => `${base}: files`),
    'etc/ssh/sshd_config': [
      'ListenAddress 127.0.0.1',
      'UsePAM yes',
      'PermitRootLogin no',
      'PasswordAuthentication yes',
      'KbdInteractiveAuthentication no',
      'PrintMotd no',
      'PrintLastLog no',
      // This exchange alone takes more CPU than the rest of a login.
      'KexAlgorithms -sntrup*',
      'Subsystem sftp internal-sftp',
    ],
  };
}

function accountFiles(passwordHash: string): Files {
  return {
    'etc/passwd': [
      'root:x:0:0::/root:/bin/bash',
      'sshd:x:100:65534::/run/sshd:/usr/sbin/nologin',
      'nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin',
      ...ACCOUNTS.map(
        ({ name, shell = 'bash' }, index) =>
          `${name}:x:${FIRST_UID + index}:${FIRST_UID + index}::/home/${name}:/bin/${shell}`,
      ),
    ],
    'etc/group': [
      'root:x:0:',
      'tty:x:5:',
      'nogroup:x:65534:',
      ...ACCOUNTS.map(({ name }, index) => `${name}:x:${FIRST_UID + index}:`),
    ],
    'etc/shadow': [
      'root:*:::::::',
      'nobody:*:::::::',
      ...ACCOUNTS.map(({ name }) => `${name}:${passwordHash}:::::::`),
    ],
  };
}

function privilegeFiles(): Files {
  return {
    'etc/sudoers': [
      // Debian's defaults.
      `Defaults env_reset, use_pty, secure_path="${PATH}"`,
      'root ALL=(ALL:ALL) ALL',
      ...ACCOUNTS.flatMap(({ name, sudo, sudoDefaults }) => [
        ...(sudoDefaults ? [`Defaults:${name} ${sudoDefaults}`] : []),
        ...(sudo ? [`${name} ALL=(ALL:ALL) ${sudo}: ALL`] : []),
      ]),
    ],
    'etc/doas.conf': ACCOUNTS.filter(({ doas }) => doas).map(({ name }) => `permit nopass ${name}`),
    // PAM falls back on `other` for every service.
    'etc/pam.d/other': [
      'auth required pam_unix.so nodelay',
      'account required pam_unix.so',
      'session required pam_unix.so',
    ],
  };
}
