import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

const EVERY_BYTE = Buffer.from(Array.from({ length: 100_000 }, (_, at) => (at * 7) % 256));

describeWithHosts('files on hosts', () => {
  const session = useHosts({}, 'stdio');
  const read = (path: string, more = {}) =>
    session.call('read_file', { host: 'direct', path, ...more });
  const write = (path: string, content: string, more = {}) =>
    session.call('write_file', { host: 'direct', path, content, ...more });

  async function readWhole(path: string, more = {}) {
    const pieces = [];
    for (let offset = 0; offset !== null; offset = pieces.at(-1).next_offset) {
      pieces.push(await read(path, { ...more, offset }));
    }
    return pieces;
  }

  it.each(['direct', 'fish', 'tcsh'])('creates, changes and reads a file on %s', async (host) => {
    const path = `~/-it's "a" $(file) \\ !城`;
    expect(await write(path, 'one\ntwo\n', { host })).toMatchObject({ created: true, size: 8 });
    const { created, diff } = await write(path, 'one\n2\n', { host });
    expect([created, diff]).toEqual([
      false,
      expect.stringMatching(/^--- [^]*\n one\n-two\n\+2\n$/),
    ]);
    expect((await write(path, 'one\n2\n', { host })).diff).toBe('');
    expect(await read(path, { host })).toEqual({
      content: 'one\n2\n',
      encoding: 'utf8',
      size: 6,
      masked: false,
      next_offset: null,
    });
  });

  it.each([{}, { host: 'requiretty', sudo: true, tty: true }])(
    'keeps every byte, with %j',
    async (how) => {
      await write('binary', EVERY_BYTE.toString('base64'), { ...how, encoding: 'base64' });
      const pieces = await readWhole('binary', how);
      const bytes = Buffer.concat(
        pieces.map(({ content, encoding }) => Buffer.from(content, encoding)),
      );
      expect([pieces.length, bytes.equals(EVERY_BYTE)]).toEqual([4, true]);
    },
  );

  it('reads a range, and cuts no character in two', async () => {
    await write('text', 'ab城市😀');
    expect(await read('text', { offset: 1, length: 1 })).toMatchObject({
      content: 'b',
      next_offset: 2,
    });
    const pieces = await readWhole('text', { length: 4 });
    expect(pieces.map(({ content }) => content)).toEqual(['ab', '城', '市', '😀']);
    expect(await read('text', { offset: 99 })).toMatchObject({ content: '', next_offset: null });
  });

  it('replaces a file through its link, with sudo, keeping mode and owner', async () => {
    await session.hosts.exec(
      'cd /etc; echo old >app.conf; chown 71:72 app.conf; chmod 640 app.conf; ln -s app.conf link',
    );
    const inode = await session.hosts.exec('stat -c %i /etc/app.conf');
    await expect(write('/etc/link', 'new\n', { host: 'sudoer' })).rejects.toThrow('sudo=true');
    await expect(read('/etc/link', { host: 'sudoer' })).rejects.toThrow('sudo=true');

    expect((await write('/etc/link', 'new\n', { host: 'sudoer', sudo: true })).diff).toContain(
      '-old\n+new',
    );
    const state = await session.hosts.exec(
      'cd /etc; stat -c "%a %u:%g" app.conf; readlink link; cat app.conf',
    );
    expect(state).toBe('640 71:72\napp.conf\nnew\n');
    expect(await session.hosts.exec('stat -c %i /etc/app.conf')).not.toBe(inode);
  });

  it('changes nothing, and leaves nothing behind, where it cannot keep the owner', async () => {
    await session.hosts.exec(
      'mkdir -m 777 /tmp/open; echo old >/tmp/open/file; chmod 666 /tmp/open/file',
    );
    await expect(write('/tmp/open/file', 'new')).rejects.toThrow('mode and owner');
    expect(await session.hosts.exec('ls -A /tmp/open; cat /tmp/open/file')).toBe('file\nold\n');
  });

  it('masks the sudo password in a file and its diff, and never writes the mask back', async () => {
    const how = { host: 'sudoer', sudo: true };
    const { diff } = await write('/etc/app.env', `PW=${session.hosts.password}\n`, how);
    expect(diff).toContain('+PW=***\n');
    const { content, masked } = await read('/etc/app.env', how);
    expect([content, masked]).toEqual(['PW=***\n', true]);
    await expect(write('/etc/app.env', `${content}A=1\n`, how)).rejects.toThrow(
      'nothing was written',
    );
    expect(await write('/etc/stars', '***', how)).toMatchObject({ created: true });
  });

  it('names what is wrong with a path or its content', async () => {
    await expect(read('missing')).rejects.toThrow(/Cannot read missing on direct: .*No such file/);
    await expect(read('/etc')).rejects.toThrow('it is a directory');
    await expect(read('/dev/zero')).rejects.toThrow('not a regular file');
    await expect(write('missing/file', '')).rejects.toThrow('No such file');
    await expect(write('file', 'not base64!', { encoding: 'base64' })).rejects.toThrow(
      'not valid base64',
    );
  });
});
