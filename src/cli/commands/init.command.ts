import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { PYTHON_PROJECT } from '../../common/python-project';
import { quote } from '../../hostops/shell/quote';
import type { BoxCommand } from '../box-command';
import { SELF, userPath } from '../invocation';
import { print } from '../terminal/output';
import { plain } from '../terminal/plain-text';

/** Names that the two files, or the packages that run them, need for themselves. */
const TAKEN =
  /^(?:mcp|mcp_box|fastmcp|pip|py|pydantic\w*|pytest|pluggy|packaging|iniconfig|pygments|typing_\w+|annotated_types|conftest|str|test_\w*|\w*_test)$/;
const IS_RESERVED_IN_PYTHON =
  'import keyword, sys; print(sys.argv[1] in {*keyword.kwlist, *sys.stdlib_module_names})';

export function registerInit(program: BoxCommand): void {
  program
    .command('init')
    .description('write a new tool file and its test, in this directory')
    .argument('<name>', 'the name of the tool and of its file', parseToolName)
    .examples('mcp-box init weather')
    .action(init);
}

function parseToolName(text: string): string {
  const name = text.replace(/\.py$/, '').replaceAll('-', '_');
  if (!/^[a-z]\w{0,63}$/i.test(name)) {
    throw new InvalidArgumentError(
      'Expected up to 64 letters, digits, "_" and "-", starting with a letter, such as "weather".',
    );
  }
  if (TAKEN.test(name) || isReservedInPython(name)) {
    throw new InvalidArgumentError(
      `Python or pytest has its own use for "${name}". Choose another name, such as "my_${name}_tool".`,
    );
  }
  return name;
}

/** A file named like a standard module would hide it. With no Python here, any name passes. */
function isReservedInPython(name: string): boolean {
  const { stdout } = spawnSync('python3', ['-I', '-S', '-c', IS_RESERVED_IN_PYTHON, name]);
  return String(stdout).trim() === 'True';
}

function init(name: string): void {
  const [tool, test] = [`${name}.py`, `test_${name}.py`];
  create(tool, toolFile(name));
  try {
    create(test, testFile(name));
  } catch (error) {
    rmSync(userPath(tool));
    throw error;
  }
  const lines = [
    `Wrote ${tool} and ${test}.`,
    '',
    'Test it:',
    '  python3 -m venv .venv',
    `  .venv/bin/pip install ${quote(PYTHON_PROJECT)} pytest`,
    `  .venv/bin/pytest ${test}`,
    '',
    'Add it to a running server, and call it:',
    `  ${SELF} add ${tool}`,
    `  ${SELF} call ${name} name=Ada`,
  ];
  print(plain(lines.join('\n')));
}

function create(file: string, text: string): void {
  const path = userPath(file);
  try {
    writeFileSync(path, text, { flag: 'wx' });
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problem =
      code === 'EEXIST'
        ? `${path} already exists. Choose another name`
        : `Cannot write: ${message}`;
    throw new Error(`${problem}. Nothing was written.`, { cause });
  }
}

function toolFile(name: string): string {
  return `# /// script
# dependencies = []  # Packages to install, such as ["httpx>=0.27"]
# ///

from mcp_box import mcp


@mcp.tool
def ${name}(name: str, excited: bool = False) -> str:
    """Greet someone by name."""
    return f"Hello, {name}{'!' if excited else '.'}"
`;
}

function testFile(name: string): string {
  return `from pathlib import Path

import pytest
from mcp_box import ToolCallError
from mcp_box.testing import Tools, load


@pytest.fixture
def tools() -> Tools:
    return load(Path(__file__).with_name("${name}.py"))


def test_greets_by_name(tools: Tools) -> None:
    assert tools.call("${name}", name="Ada").data == "Hello, Ada."


def test_needs_a_name(tools: Tools) -> None:
    with pytest.raises(ToolCallError, match="name: Field required"):
        tools.call("${name}", excited=True)
`;
}
