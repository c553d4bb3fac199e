import fc from 'fast-check';
import { LoadError } from '../sandbox.errors';
import { normalisePins, normaliseRequirement, normaliseRequirements } from './requirement';

describe('normaliseRequirement', () => {
  it.each([
    [' Ruamel.YAML_clib ', 'ruamel-yaml-clib'],
    ['httpx [ SOCKS , http2 ] >= 0.27 , <1', 'httpx[http2,socks]<1,>=0.27'],
    ['a[] (==1.*)', 'a==1.*'],
    ['torch==2.1.0+cpu', 'torch==2.1.0+cpu'],
    ['a~=1!2.0RC1,', 'a~=1!2.0rc1'],
    ['A_b[Y,x]@git+HTTPS://Host/Repo.git@Fix/1', 'a-b[x,y] @ git+https://host/Repo.git@Fix/1'],
    ['git+https://host/r;os_name=="nt"', "git+https://host/r ; os_name == 'nt'"],
    ['git+http://h:8/r#egg=A&subdirectory=b/c', 'a @ git+http://h:8/r#subdirectory=b/c'],
    ['a;python_version<"3.12"', "a ; python_version < '3.12'"],
    [
      `a; ("Linux" not in platform_system or os_name=='nt')and extra!=''`,
      "a ; ( 'Linux' not in platform_system or os_name == 'nt' ) and extra != ''",
    ],
  ])('reads %j', (line, normal) => {
    expect(normaliseRequirement(line)).toBe(normal);
  });

  it.each([
    ...['-e .', '--index-url=x', '-r other.txt'].map((line) => [line, /installer option/]),
    ...['a @ https://example.com/a.whl', 'git+ssh://example.com/a', './a', '.', '/a', 'a.tar.gz']
      .concat('a-1-py3-none-any.whl', 'a.zip[x]', 'a@b')
      .map((line) => [line, /URL, a path or a repository/]),
    ...['', 'a b', 'a=1', 'a>=', 'a[b', 'a>=1 --pre', 'a && b', '$(a)', 'a,b'].map((line) => [
      line,
      /not valid PEP 508/,
    ]),
    ...['a;', 'a; b', "a; os_name == 'x' or", "a; (os_name == 'x'", "a; os_name == '${HOME}'"]
      .concat("a; os_name == 'x --pre'", "a; os_name == 'x' --pre")
      .map((line) => [line, /bad marker/]),
    ['git+file:///a', /URL, a path or a repository/],
    ['git+https://me:secret@host/r', /"git\+https:\/\/host\/…" has a login/],
    ...['host', 'host/r?a', 'host/r@--upload-pack=a', 'host/${HOME}', 'host/r@'].map((rest) => [
      `git+https://${rest}`,
      /not a valid git URL/,
    ]),
    ['git+https://host/r#subdirectory=a/../..', /inside the repository/],
    ['git+https://host/r#a=b', /only "subdirectory" and "egg"/],
    ['a==1 @ git+https://host/r', /only a name and extras/],
    ['a\n--pre', /printable ASCII/],
    ['a＞=1', /printable ASCII/],
    ['a'.repeat(1001), /longer than 1000/],
  ] as [string, RegExp][])('refuses %j', (line, reason) => {
    expect(() => normaliseRequirement(line)).toThrow(reason);
  });

  it('keeps the password of a refused URL out of its error', () => {
    expect(() => normaliseRequirement('a @ https://me:hunter2@example.com/a.whl')).toThrow(
      '"a @ https://example.com/…"',
    );
  });

  it('gives any text either a LoadError or one stable line with no option or address', () => {
    const piece = fc.oneof(
      fc.constantFrom('a', 'B_c', '[x]', '>=1', ',<2', ' ', ";os_name=='x'", " or extra in 'y'"),
      fc.constantFrom(...'-@/\\#$;\'"()\n\r\t\0', ' --pre', '.whl', 'file:', '\u2028'),
    );
    const line = fc.array(piece, { maxLength: 5 }).map((pieces) => `pkg${pieces.join('')}`);
    let accepted = 0;
    const property = fc.property(fc.oneof(line, fc.string()), (text) => {
      let normal;
      try {
        normal = normaliseRequirement(text);
      } catch (error) {
        return expect(error).toBeInstanceOf(LoadError);
      }
      accepted++;
      expect(normal).toMatch(/^[a-z0-9][ -~]*$/);
      expect(normal).not.toMatch(/[@/\\#$:]| -|\.whl$/);
      expect(normaliseRequirement(normal)).toBe(normal);
    });
    fc.assert(property, { seed: 508, numRuns: 3000 });
    expect(accepted).toBeGreaterThan(200);
  });
});

it('gives a set one form, whatever its order, case, spacing and repeats', () => {
  expect(normaliseRequirements(['Rich', 'httpx >= 1', 'rich'])).toEqual(['httpx>=1', 'rich']);
});

it('takes only exact versions as pins', () => {
  expect(normalisePins(['b==1.0', 'A==2'])).toEqual(['a==2', 'b==1.0']);
  expect(() => normalisePins(['a>=1'])).toThrow('"a>=1" is not exact');
  expect(() => normalisePins(['a @ git+https://host/a@main'])).toThrow('is not exact');
});
