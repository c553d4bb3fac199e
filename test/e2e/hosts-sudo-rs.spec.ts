import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

const SUDOERS = `Defaults pwfeedback
Defaults:strict timestamp_timeout=0
sudoer, strict ALL=(ALL:ALL) ALL
nopasswd ALL=(ALL:ALL) NOPASSWD: ALL
`;
const EVERY_WAY = [
  'sudo id -u',
  'echo | sudo id -u | cat',
  "sh -c 'sudo -k; sudo -u root id -u'",
  'echo -u | xargs sudo id',
  'sudo ls -S -d / | grep -c x',
  'sudo cat',
].join('\n');

const build = (version: string) => join(__dirname, '../../.sudo-rs', version, 'bin/sudo');
const lacking = ['0.2.8', '0.2.13'].some((version) => !existsSync(build(version)));

describeWithHosts(
  'sudo-rs',
  () => {
    const session = useHosts();
    const { run } = session;
    const secretFile = (alias: string) => join(session.hosts.sshDir, `${alias}.secret`);
    const setSecret = (alias: string, text: string) =>
      writeFileSync(secretFile(alias), text, { mode: 0o600 });
    const detach = (host: string, command: string) =>
      session.call('start', { host, command, detach: true });
    afterEach(async () => {
      setSecret('sudoer', session.hosts.password);
      expect(await session.hosts.exec('find /home -name ran')).toBe('');
    });

    describe.each(['0.2.8', '0.2.13'])('%s', (version) => {
      beforeAll(async () => {
        const file = `/run/sudo-${version}`;
        const install = `cat >${file} && chmod 4755 ${file} && mount --bind ${file} /usr/bin/sudo`;
        await session.hosts.exec(install, readFileSync(build(version)));
        await session.hosts.exec('cat >/etc/sudoers', Buffer.from(SUDOERS));
        expect(await session.hosts.exec('sudo -V 2>&1')).toBe(`sudo-rs ${version}\n`);
      });

      it.each([false, true])(
        'gets the password, and the command its input, with tty=%s',
        async (tty) => {
          expect(await run('sudoer', EVERY_WAY, { tty, stdin: 'in' })).toMatchObject({
            stdout: '0\n0\n0\n0\n0\nin',
            stderr: '',
            exit_code: 0,
          });
        },
      );

      it('serves files and detached jobs, and ends what it started', async () => {
        const file = { host: 'sudoer', path: `/root/${version}`, sudo: true };
        await session.call('write_file', { ...file, content: 'text' });
        expect((await session.call('read_file', file)).content).toBe('text');
        const { id } = await detach('sudoer', 'sudo id -u');
        expect((await session.call('get_job', { job_id: id, wait: 20 })).stdout).toBe('0\n');
        const result = await run('sudoer', "sudo sh -c 'echo up; sleep 9002'", { timeout: 3 });
        expect(result).toMatchObject({ stdout: 'up\n', terminated: true });
        expect(await session.hosts.exec('ps -eo args')).not.toMatch(/^sleep 9002/m);
      });

      it('spends one attempt on a wrong password, and runs nothing', async () => {
        setSecret('sudoer', 'wrong');
        const before = (await session.hosts.authLog()).length;
        await expect(run('sudoer', 'touch ran; sudo id')).rejects.toThrow('refused the password');
        const log = (await session.hosts.authLog()).slice(before);
        expect(log.match(/pam_unix\(sudo:auth\): [a-z ]+/g)).toHaveLength(1);
        await expect(detach('sudoer', 'touch ran; sudo id')).rejects.toThrow('Check the password');
      });

      it('spends one attempt on a wrong password to kill a detached job', async () => {
        const { id } = await detach('sudoer', "sudo sh -c 'echo up; sleep 9003'");
        await eventually(async () =>
          expect(await session.hosts.exec('ps -eo args')).toMatch(/^sleep 9003/m),
        );
        setSecret('sudoer', 'wrong');
        const before = (await session.hosts.authLog()).length;
        await session.call('kill', { job_id: id });
        const log = (await session.hosts.authLog()).slice(before);
        expect(log.match(/pam_unix\(sudo:auth\): [a-z ]+/g)).toHaveLength(1);
        await session.hosts.exec(
          "kill $(ps -eo pid,args | awk '/[0-9] sleep 900[3]/ { print $1 }') || :",
        );
      });

      it('is refused by its full path, unless a terminal lets it prompt', async () => {
        const command = 'touch ran; /usr/bin/sudo id -u';
        await expect(run('sudoer', command)).rejects.toThrow(/sudo-rs.*path.*Nothing was run/);
        await expect(detach('sudoer', command)).rejects.toThrow(/Nothing was run.*sudo-rs.*path/);
        const { stdout } = await run('sudoer', '/usr/bin/sudo -k id -u', {
          tty: true,
          timeout: 15,
        });
        // No asterisk shows how long the password is.
        expect(stdout).toMatch(/^[^*\b]*\n0\n$/);
      });

      it('works with no ticket, or is refused by name', async () => {
        const outcome = await run('strict', 'sudo id -u').then(({ stdout }) => stdout, String);
        expect(outcome).toMatch(version === '0.2.8' ? /sudo-rs 0.2.8.*Nothing was run/ : /^0\n$/);
      });

      it('needs no password under NOPASSWD, and names a missing one', async () => {
        setSecret('nopasswd', 'only for logins');
        expect((await run('nopasswd', 'sudo id -u; /usr/bin/sudo id -u')).stdout).toBe('0\n0\n');
        rmSync(secretFile('sudoer'));
        for (const tty of [false, true]) {
          const attempt = run('sudoer', 'sudo id', { tty, timeout: 15 });
          await expect(attempt).rejects.toThrow(secretFile('sudoer'));
        }
      });
    });
  },
  lacking ? 'sudo-rs is missing; npm test installs it where there is cargo' : undefined,
);
