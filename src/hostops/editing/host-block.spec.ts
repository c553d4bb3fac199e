import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { ToolFailure } from '../../common/tool-error';
import { hostBlock, type NewHost } from './host-block';

const plain: NewHost = {
  alias: 'web',
  hostname: 'web.example',
  user: '',
  port: 22,
  identity_file: '',
  proxy_jump: '',
  extra: null,
};

it('writes the options in a fixed order', () => {
  const host = { user: 'me', identity_file: '~/my key', proxy_jump: 'u@j:2,k' };
  expect(hostBlock({ ...plain, ...host, extra: { compression: 'yes' } }).text).toBe(
    'Host web\n    HostName web.example\n    User me\n    Port 22\n    IdentityFile "~/my key"\n' +
      '    ProxyJump u@j:2,k\n    Compression yes\n',
  );
});

it.each<[Partial<NewHost>, string]>([
  ...['a b', 'a*', '!a', '-a', 'a#', '../a', 'u@a', 'a\n', '$a'].map((alias) => [
    { alias },
    'alias',
  ]),
  ...[' ', 'a\nUser b', '-a', 'a;b', '%h', 'a`b`', 'a:22', 'fe80::1%$a'].map((hostname) => [
    { hostname },
    'hostname',
  ]),
  ...['a b', '-a', '$(a)', '%u', 'a\\', "a'"].map((user) => [{ user }, 'user']),
  ...['-a', 'a,-b', 'a,', 'a b', 'a:0', 'a:65536', '%h', 'a|b'].map((proxy_jump) => [
    { proxy_jump },
    'proxy_jump',
  ]),
  ...['a\rb', '${HOME}/a', '100%'].map((identity_file) => [{ identity_file }, 'identity_file']),
  ...[
    ...['ProxyCommand', 'localcommand', 'KnownHostsCommand', 'PKCS11Provider', 'XAuthLocation'],
    ...['SecurityKeyProvider', 'UserKnownHostsFile', 'ControlPath', 'IdentityAgent', 'SendEnv'],
    ...['LocalForward', 'RemoteForward', 'Tunnel', 'Include', 'Host', 'Match', 'constructor'],
  ].map((keyword) => [{ extra: { [keyword]: 'a' } }, `cannot set "${keyword}"`]),
  [{ extra: { ForwardAgent: 'yes' } }, 'only be "no"'],
  [{ extra: { Compression: 'yes\nHost *' } }, 'extra.Compression'],
  [{ extra: { SetEnv: 'A=${HOME}' } }, 'extra.SetEnv'],
  [{ extra: { Port: '2' } }, 'Use the parameter port'],
  [{ extra: { MACs: 'a', macs: 'b' } }, 'twice'],
] as [Partial<NewHost>, string][])('refuses %j', (values, message) => {
  expect(() => hostBlock({ ...plain, ...values })).toThrow(message);
});

describe('against ssh -G', () => {
  const directory = mkdtempSync(join(tmpdir(), 'host-block-'));
  afterAll(() => rmSync(directory, { recursive: true }));

  function settings(block: string, alias: string) {
    const file = join(directory, 'config');
    writeFileSync(file, `${block}Host other\n    User kept\n`);
    return execFileSync('ssh', ['-GT', '-F', file, '--', alias], { encoding: 'utf8' }).split('\n');
  }

  const awkward = fc.constantFrom(...'ab1ab1._-@:+,=/~é \t\n\r"\'\\#%$*!;`', '%h', '%%', '\\\\');
  const text = fc.string({ unit: awkward, maxLength: 4 });
  const word = text.map((middle) => `a${middle}z`);
  const cases = fc.oneof(
    word.map((value) => ({ host: { user: value }, line: `user ${value}` })),
    fc
      .oneof(word, fc.constantFrom('2001:db8::1', 'fe80::1%zone'))
      .map((value) => ({ host: { hostname: value }, line: `hostname ${value}` })),
    fc
      .tuple(text, text)
      .map((parts) => parts.join('k'))
      .map((value) => ({ host: { identity_file: value }, line: `identityfile ${value}` })),
    word.map((value) => ({ host: { proxy_jump: value }, line: `proxyjump ${value}` })),
    word.map((value) => ({ host: { extra: { SetEnv: `A=${value}` } }, line: `setenv A=${value}` })),
    word.map((value) => ({
      host: { extra: { HostKeyAlias: value } },
      line: `hostkeyalias ${value}`,
    })),
    word.map((value) => ({ host: { alias: value }, line: `host ${value}` })),
  );

  it('reads each accepted value back exactly, and changes nothing else', () => {
    const [before, other] = ['web', 'other'].map((alias) => settings(hostBlock(plain).text, alias));
    fc.assert(
      fc.property(cases, ({ host, line }) => {
        let block;
        try {
          block = hostBlock({ ...plain, ...host });
        } catch (error) {
          if (!(error instanceof ToolFailure)) throw error;
          return fc.pre(false);
        }
        const isSet = (setting: string) => setting.split(' ')[0] === line.split(' ')[0];
        const rest = (all: string[]) => all.filter((setting) => !isSet(setting));
        const after = settings(block.text, block.alias);
        expect(after.filter(isSet)).toEqual([line]);
        expect(rest(after)).toEqual(rest(before!));
        expect(settings(block.text, 'other')).toEqual(other);
      }),
      { seed: 3, numRuns: 200 },
    );
  });
});
