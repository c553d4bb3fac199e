import { blamesLibraryVersion, requirementChoices } from './mcp-libraries';

const SDK_1 = 'mcp>=1.2,<2';
const SDK_2 = 'mcp>=2,<3';
const V1 = 'from mcp.server.fastmcp import FastMCP';

it.each([
  [V1, [], [SDK_1]],
  ['from mcp.server.mcpserver import MCPServer', [], [SDK_2]],
  ['from mcp.server import MCPServer', [], [SDK_2]],
  ['from mcp.server import Server  # not MCPServer', [], [SDK_1]],
  ['from mcp.server import Server\nServer("x", on_call_tool=f)', [], [SDK_2]],
  ['import os, fastmcp as f\nimport mcp.types', [], ['fastmcp>=2']],
  [`import fastmcp\n${V1}`, [], ['fastmcp>=2', SDK_1]],
  ['import fastmcp\nawait ctx.sample("x")', [], ['fastmcp>=2,<4']],
  ['try: import fastmcp\rexcept: pass', [], ['fastmcp>=2']],
  ['\uFEFFfrom \\\r\n  fastmcp import(FastMCP)', [], ['fastmcp>=2']],
  [V1, ['mcp[cli]>=1.6'], ['mcp[cli]>=1.6', SDK_1]],
  [V1, ['MCP == 1.9.4'], ['MCP == 1.9.4']],
  [V1, ["mcp; python_version < '4'"], ["mcp; python_version < '4'", SDK_1]],
  ['import mcp', ['mcp>=2.1'], ['mcp>=2.1']],
  ['import fastmcp', ['fastmcp<3'], ['fastmcp<3']],
  ['from mcp_box import mcp\nfrom mcp_box import (\n  box,\n  mcp,\n)', [], []],
  ['from mcp_box import Context\nimport mcpx\nfrom .mcp import x', ['idna'], ['idna']],
  ['"""\nimport mcp\n"""\n# import mcp\nx = "; import mcp"', [], []],
])('gives %j with %j the requirements %j', (code, requirements, expected) => {
  expect(requirementChoices(code, requirements)[0]).toEqual(expected);
});

it.each([
  ['import fastmcp', [], 3],
  ['import fastmcp', ['fastmcp==3.0.0'], 1],
  ['import mcp.types', [], 2],
  [V1, [], 1],
  ['x = 1', [], 1],
])('has, for %j with %j, %d versions to try', (code, requirements, count) => {
  expect(requirementChoices(code, requirements)).toHaveLength(count);
});

it.each([
  ["ImportError: cannot import name 'Image' from 'fastmcp' (/x/__init__.py)", true],
  ["ModuleNotFoundError: No module named 'fastmcp.tools.tool'", true],
  ["TypeError: FastMCP.__init__() got an unexpected keyword argument 'dependencies'", true],
  ["AttributeError: 'Server' object has no attribute 'list_tools'", true],
  ["ModuleNotFoundError: No module named 'mcp_helpers'", false],
  ['    mcp = FastMCP(1 + "")\nTypeError: unsupported operand', false],
])('blames the version for %j: %s', (failure, expected) => {
  expect(blamesLibraryVersion(`Traceback\n${failure}`)).toBe(expected);
});
