import { python, useTools } from './tool-fixture';

const failing = python`
import asyncio, json, sys

def parse(text):
    return json.loads(text)

@mcp.tool
def raises():
    return parse("{")

@mcp.tool
async def chained():
    try:
        parse("{")
    except ValueError as error:
        raise LookupError("no such thing") from error

@mcp.tool
async def cancelled():
    raise asyncio.CancelledError

@mcp.tool
async def exits():
    sys.exit(3)

@mcp.tool
def imports_late():
    import yaml

@mcp.tool
def looks_up(variable: bool = True):
    import os
    return (os.environ if variable else {})["TOKEN"]
`;

const tools = useTools({ failing });

describe('an exception in a tool', () => {
  it("is reported with its name, its value and the upload's own frames", async () => {
    const report = await tools.failure('raises');
    expect(report.match(/File .*\n.*/g)).toEqual([
      'File "failing.py", line 8, in raises\n    return parse("{")',
      'File "failing.py", line 4, in parse\n    return json.loads(text)',
    ]);
    expect(report).toContain('JSONDecodeError: Expecting property name');
  });

  it('is reported with its cause', async () => {
    const report = await tools.failure('chained');
    expect(report).toMatch(/JSONDecodeError.*line 15.*LookupError: no such thing$/s);
    expect(report).not.toMatch(/File "(?!failing\.py)/);
  });

  it.each([
    ['cancelled', 'CancelledError'],
    ['exits', 'called sys.exit(3)'],
    ['looks_up', "Add 'TOKEN' to its secrets or its env."],
    ['imports_late', '<requirements>\npyyaml\n</requirements>'],
  ])('%s: says %j', async (name, message) => {
    expect(await tools.failure(name)).toContain(message);
  });

  it('gives no advice on variables for any other KeyError', async () => {
    expect(await tools.failure('looks_up', { variable: false })).toMatch(/KeyError: 'TOKEN'$/);
  });
});

it.each([
  ['a syntax error', 'x = 1\ndef f(:\n', /line 2\n +def f\(:.*SyntaxError/s],
  ['an exception', 'x = 0\ny = 1 / x', /line 2, in <module>\n +y = 1 \/ x.*ZeroDivisionError/s],
  ['a form feed before the fault', '\f\nraise OSError("here")', /line 2.*\n +raise OSError/],
  ['sys.exit()', 'import sys\nsys.exit("no token")', /sys\.exit\('no token'\)/],
  ['a missing module', 'from PIL import Image', /<requirements>\npillow\n<\/requirements>/],
  ['Context not imported', '@mcp.tool\ndef f(c: Context): ...', /from mcp_box import Context/],
  ['a resource', '@mcp.resource("a://b")\ndef f(): ...', /mcp\.resource is not available/],
  ['a bad option', '@mcp.tool(title=5)\ndef f(): ...', /title must be a str, not 5/],
  ['one name twice', '@mcp.tool\ndef f(): ...\n'.repeat(2), /'f' is declared twice/],
  ['*args', '@mcp.tool\ndef f(*items): ...', /tool 'f': \*items/],
  ['an unknown class', 'class C: ...\n@mcp.tool\ndef f(c: C): ...', /tool 'f': .*\.C'/],
  ['an undefined hint', '@mcp.tool\ndef f(c: "Nope"): ...', /tool 'f': .*'Nope'/],
  [
    'a hint with no JSON form',
    'import typing\n@mcp.tool\ndef f(c: typing.Callable): ...',
    /tool 'f': .*Callable/,
  ],
])('refuses a file with %s', async (_what, code, message) => {
  const { result, error } = await tools.box().add('refused', code);
  expect(error).toMatch(message);
  expect(result).toBe(2);
});
