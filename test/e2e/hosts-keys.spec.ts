import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useHosts } from '../support/host-session';
import { describeWithHosts, type Sshd } from '../support/ssh-hosts';

describeWithHosts('host keys and login keys', () => {
  const session = useHosts({}, 'http-2026');
  const { call } = session;
  const add = (alias: string, port: number, rest = {}) =>
    call('add_host', { alias, hostname: '127.0.0.1', user: 'direct', port, ...rest });
  const knownHosts = () => readFileSync(session.hosts.knownHostsFile, 'utf8');
  const fingerprintOf = ({ hostKey }: Sshd) =>
    String(execFileSync('ssh-keygen', ['-lf-'], { input: hostKey })).split(' ')[1];
  const whoami = (alias: string) =>
    String(
      execFileSync('ssh', ['-F', session.hosts.configFile, '-oBatchMode=yes', alias, 'whoami'], {
        stdio: 'pipe',
      }),
    ).trim();

  describe('trust_host', () => {
    it('trusts a new key, and swaps a changed one only when told to', async () => {
      const sshd = await session.hosts.startAnother();
      const first = fingerprintOf(sshd);
      await add('new', sshd.port);
      expect(await call('trust_host', { target: 'new' })).toEqual({
        target: '127.0.0.1',
        known_hosts_file: session.hosts.knownHostsFile,
        added: 1,
        removed: 0,
        keys: [{ type: 'ssh-ed25519', fingerprint: first }],
      });
      expect(whoami('new')).toBe('direct');
      expect(await call('trust_host', { target: `127.0.0.1:${sshd.port}` })).toMatchObject({
        added: 0,
      });

      await sshd.restart({ newHostKey: true });
      const [second, before] = [fingerprintOf(sshd), knownHosts()];
      const refusal = await call('trust_host', { target: 'new' }).catch(String);
      for (const part of [first, second, 'replace']) expect(refusal).toContain(part);
      const replacing = { target: 'new', replace: true };
      await expect(call('trust_host', { ...replacing, fingerprint: first })).rejects.toThrow(
        second,
      );
      expect(knownHosts()).toBe(before);
      expect(await call('trust_host', { ...replacing, fingerprint: second })).toMatchObject({
        added: 1,
        removed: 1,
      });
      expect([whoami('new'), whoami('direct')]).toEqual(['direct', 'direct']);

      await sshd.stop();
      await expect(call('trust_host', replacing)).rejects.toThrow(/refused/i);
      expect(knownHosts()).toContain(sshd.hostKey);
    });

    it('fetches every kind of key, or the one whose fingerprint it is given', async () => {
      await session.hosts.exec("ssh-keygen -qt ecdsa -N '' -f /etc/ssh/second-key");
      const sshd = await session.hosts.startAnother({ config: { hostkey: '/etc/ssh/second-key' } });
      const target = `127.0.0.1:${sshd.port}`;
      expect(await call('trust_host', { target })).toMatchObject({
        keys: [{ type: 'ssh-ed25519' }, { type: 'ecdsa-sha2-nistp256' }],
        added: 2,
      });
      await call('forget_host', { target });
      const fingerprint = fingerprintOf(sshd);
      expect(await call('trust_host', { target, fingerprint })).toMatchObject({ added: 1 });
      expect(await call('trust_host', { target })).toMatchObject({ added: 0 });
    });

    it.each([
      ['jumped', 'ProxyJump jump'],
      ['proxied', 'ProxyCommand ssh -F CONFIG -W %h:%p jump'],
    ])('takes the real route to %s, and files a hashed key alias', async (alias, route) => {
      const { port } = await session.hosts.startAnother();
      const block = [
        ...[`Host ${alias}`, 'HostName behind.invalid', 'User behind', `Port ${port}`],
        ...[`HostKeyAlias ${alias}-key`, 'HashKnownHosts yes'],
        route.replace('CONFIG', session.hosts.configFile),
      ];
      writeFileSync(session.hosts.configFile, `\n${block.join('\n')}\n`, { flag: 'a' });
      const before = knownHosts();

      expect(await call('trust_host', { target: alias })).toMatchObject({ added: 1 });
      expect(knownHosts().slice(before.length)).toMatch(/^\|1\|.*\n$/);
      expect(whoami(alias)).toBe('behind');
      expect(await call('forget_host', { target: alias })).toMatchObject({ removed: 1 });
      expect(knownHosts()).toBe(before);
    });
  });

  it.each([
    ['forget_host', { target: 'live' }],
    ['remove_host', { alias: 'live', forget_known: false }],
    ['add_host', { alias: 'live', hostname: 'elsewhere.invalid' }],
  ])('%s closes the live connection', async (tool, args) => {
    const sockets = () => readdirSync(join(session.hosts.env.XDG_RUNTIME_DIR!, 'mcp-box'));
    await add('live', (await session.hosts.startAnother()).port);
    await call('trust_host', { target: 'live' });
    const before = sockets();
    await call('run', { host: 'live', command: 'true' });
    expect(sockets()).toHaveLength(before.length + 1);
    await call(tool, args);
    expect(sockets()).toEqual(before);
  });

  describe('copy_id', () => {
    const keys = () => session.hosts.exec('cat ~keyless/.ssh/authorized_keys');
    const secret = (alias: string, password: string) =>
      writeFileSync(join(session.hosts.sshDir, `${alias}.secret`), `${password}\r\n`, {
        mode: 0o600,
      });
    const passwordAttempts = async () =>
      (await session.hosts.authLog()).match(
        /(Failed|Accepted) (password|none|keyboard\S+) for \w+/g,
      ) ?? [];
    beforeEach(() => session.hosts.exec('rm -rf ~keyless/.ssh'));

    it('installs the key once, and shows the password nowhere', async () => {
      const result = await call('copy_id', { alias: 'keyless' });
      expect(result).toMatchObject({ alias: 'keyless', ok: true });
      expect(whoami('keyless')).toBe('keyless');
      expect(await call('copy_id', { alias: 'keyless' })).toMatchObject({
        ok: true,
        detail: expect.stringContaining('already'),
      });
      expect(await keys()).toBe(readFileSync(`${session.hosts.identityFile}.pub`, 'utf8'));
      expect(`${String(result.detail)}${session.box.output()}`).not.toContain('open ');
    });

    it('works through a jump, and keeps a last line that has no newline', async () => {
      await session.hosts.exec(
        "cd ~keyless; mkdir .ssh; printf '#last' >.ssh/authorized_keys; chown -R keyless .ssh",
      );
      await add('far', session.hosts.port, {
        hostname: 'behind.invalid',
        user: 'keyless',
        proxy_jump: 'jump',
      });
      secret('far', session.hosts.password);
      expect(
        await call('copy_id', { alias: 'far', identity: session.hosts.identityFile }),
      ).toMatchObject({
        ok: true,
      });
      expect(await keys()).toMatch(/^#last\nssh-ed25519 /);
    });

    it('does not give the password to a jump that asks for one', async () => {
      await add('gated', session.hosts.port, { user: 'keyless', proxy_jump: 'keyless' });
      secret('gated', session.hosts.password);
      const before = await passwordAttempts();
      expect(await call('copy_id', { alias: 'gated' })).toMatchObject({ ok: false });
      expect(await passwordAttempts()).toEqual(before);
    });

    it("does not give it to a ProxyCommand's ssh either", async () => {
      // Only the password login goes through the jump that asks, so that it is reached at all.
      const choose = 'via=jump; [ $SSH_ASKPASS_REQUIRE = force ] && via=keyless';
      const proxy = `sh -c '${choose}; exec ssh -F ${session.hosts.configFile} -W %h:%p $via'`;
      const block = `Host piped\nHostName 127.0.0.1\nPort ${session.hosts.port}\nUser keyless\nProxyCommand ${proxy}`;
      writeFileSync(session.hosts.configFile, `\n${block}\n`, { flag: 'a' });
      secret('piped', session.hosts.password);
      const before = await passwordAttempts();
      expect(await call('copy_id', { alias: 'piped' })).toMatchObject({ ok: false });
      expect(await passwordAttempts()).toEqual(before);
    });

    it.each(['dash', 'zsh', 'fish', 'tcsh'])('adds a second key under %s', async (alias) => {
      const identity = join(session.hosts.sshDir, `second-${alias}`);
      execFileSync('ssh-keygen', ['-qted25519', '-N', '', '-C', `it's $me`, '-f', identity]);
      expect(await call('copy_id', { alias, identity })).toMatchObject({ ok: true });
      const last = await session.hosts.exec(`tail -n 1 ~${alias}/.ssh/authorized_keys`);
      expect(last).toBe(readFileSync(`${identity}.pub`, 'utf8'));
    });

    it('makes one attempt with a wrong password, though two methods would take it', async () => {
      const { port } = await session.hosts.startAnother({
        config: { KbdInteractiveAuthentication: 'yes', LogLevel: 'VERBOSE' },
      });
      await add('wrong', port, { user: 'keyless' });
      secret('wrong', 'not the password');
      const before = await passwordAttempts();
      expect(await call('copy_id', { alias: 'wrong' })).toMatchObject({
        ok: false,
        detail: expect.stringContaining('wrong.secret'),
      });
      expect((await passwordAttempts()).slice(before.length)).toHaveLength(1);
    });

    it('refuses an unknown alias, a missing secret and a file that is no public key', async () => {
      await expect(call('copy_id', { alias: 'nowhere' })).rejects.toThrow('nowhere');
      await add('bare', session.hosts.port, { user: 'keyless' });
      await expect(call('copy_id', { alias: 'bare' })).rejects.toThrow('bare.secret');
      const identity = join(session.hosts.sshDir, 'private.pub');
      writeFileSync(identity, readFileSync(session.hosts.identityFile));
      await expect(call('copy_id', { alias: 'keyless', identity })).rejects.toThrow(
        'not a public key',
      );
    });
  });
});
