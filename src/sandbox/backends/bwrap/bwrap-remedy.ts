const OPT_OUT = 'SANDBOX_MODE=local runs tools with no isolation instead.';
const IN_DOCKER = 'In Docker, run with --security-opt';

const REMEDIES: readonly (readonly [symptom: RegExp, remedy: string])[] = [
  [
    /\/[ug]id_map/,
    'As root, the server needs CAP_SETUID, CAP_SETGID and uid 65534. Run it as an ordinary user.',
  ],
  [
    /setting up uid map|RTM_NEW(ADDR|LINK)/,
    'On Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict, which 24.04 has ' +
      'in the package apparmor-profiles. Failing that, or for Docker, lift the restriction on user ' +
      'namespaces for every program: put kernel.apparmor_restrict_unprivileged_userns=0 in ' +
      '/etc/sysctl.d/60-mcp-box.conf on the host, and run "sudo sysctl --system".',
  ],
  [/mount proc/, `${IN_DOCKER} systempaths=unconfined.`],
  [/make \/ slave|mount tmpfs|pivot_root/, `${IN_DOCKER} apparmor=unconfined.`],
  [
    /namespace/,
    `${IN_DOCKER} seccomp=unconfined. Elsewhere, allow user namespaces with the sysctls ` +
      'user.max_user_namespaces and kernel.unprivileged_userns_clone.',
  ],
  [/Unknown option/, 'Install bubblewrap 0.8 or later.'],
];

export function unavailable(cause: string, remedy: string): string {
  return `Tools cannot run: ${cause}. ${remedy} (See docs/sandbox.md. ${OPT_OUT})`;
}

/** Turns bwrap's complaint into a message that says what to change. */
export function explainFailure(complaint: string): string {
  const [, remedy] = REMEDIES.find(([symptom]) => symptom.test(complaint)) ?? [];
  return unavailable(
    `bubblewrap could not make a sandbox (${complaint})`,
    remedy ?? 'Check that this user may create user namespaces.',
  );
}
