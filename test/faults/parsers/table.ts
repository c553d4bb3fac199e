import { PassThrough, Writable } from 'node:stream';
import { callerOfClaims } from '../../../src/access/oauth/token-claims';
import { fitOf } from '../../../src/catalogue/uri-template';
import { isObject } from '../../../src/common/is-object';
import { isNamedBy, matchesWildcard } from '../../../src/common/wildcard';
import { definitions } from '../../../src/config/definitions';
import { parseEnvFile } from '../../../src/config/env-file';
import { readSettings } from '../../../src/config/settings';
import { asPlainCall } from '../../../src/gateway/transports/fast-path.service';
import { StdioWire } from '../../../src/gateway/transports/stdio-wire';
import { withoutHost } from '../../../src/hostops/editing/config-text';
import { checkProxyJump, parseTarget } from '../../../src/hostops/editing/host-block';
import { keysOf, withoutName } from '../../../src/hostops/editing/known-hosts';
import { parseReport, windowIn } from '../../../src/hostops/jobs/detached/job-report';
import { WrapperStream } from '../../../src/hostops/remote/wrapper-stream';
import { runsSudo } from '../../../src/hostops/shell/runs-sudo';
import { parseConfigLine } from '../../../src/hostops/ssh/config-line';
import { jumpsOf, parseResolvedHost } from '../../../src/hostops/ssh/host';
import { explainSshFailure } from '../../../src/hostops/ssh/ssh-failure';
import { readAnswers } from '../../../src/hostops/status/jump-probe.service';
import { parseJsonBody } from '../../../src/http/body';
import { validated } from '../../../src/http/validation';
import { queryTerms } from '../../../src/llms/search/terms';
import { parseIndex } from '../../../src/llms/text/index-parser';
import { splitSections } from '../../../src/llms/text/sections';
import { FrameReader } from '../../../src/sandbox/backends/e2b/frames';
import { parseNetworkRule } from '../../../src/sandbox/egress/network-rule';
import { forwardTarget, tunnelTarget } from '../../../src/sandbox/egress/proxy-request';
import { pipSettings } from '../../../src/sandbox/environments/pip-config';
import { redact } from '../../../src/sandbox/environments/redact';
import { normaliseRequirement } from '../../../src/sandbox/environments/requirement';
import { parseUvConfig } from '../../../src/sandbox/environments/uv-config';
import { parseGuestMessage } from '../../../src/sandbox/workers/guest-message';
import { splitAtTags } from '../../../src/sandbox/workers/guest-output';
import { parseBackup } from '../../../src/storage/backup/backup-format';
import { parseEntries } from '../../../src/storage/file/store-text';
import { isForm, readForm } from '../../../src/tools/api/upload-body';
import { enforceable, PolicyDto } from '../../../src/tools/policy/policy.dto';
import { decodeSource } from '../../../src/tools/sources/file/decode-source';
import { libraryImports } from '../../../src/tools/sources/file/mcp-libraries';
import { normaliseSource } from '../../../src/tools/sources/file/normalise-source';
import { readRequirements } from '../../../src/tools/sources/file/requirements';
import { JSON_TOKENS, ofBytes, ofJson, ofPair, type Parser } from './parser';

const { limits, oauth } = readSettings({});
const SETTINGS = Object.values(definitions).flatMap((group) => Object.values<any>(group));
const ONE_PER_PARSER = new Map(SETTINGS.map(({ parse, name }) => [String(parse), name]));
const CALL = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","_meta":{}}}';
const CODE = 'import mcp.server\n@mcp.tool()\ndef f(a="x"):\n    """Doc."""  # note\n';
const PYTHON = ['"""', "'''", '(', '```', '~~~', '@a.tool', 'def ', 'import ', '\\\n', 'f"{'];
const FORM = 'multipart/form-data; boundary=b';
const MARKDOWN = ['# ', '- ', '[', '](', ')', '![', '```', 'https://', '*', '<', '>', '|'];

const server: Parser[] = [
  {
    name: 'settings',
    parse: (text) =>
      readSettings(Object.fromEntries([...ONE_PER_PARSER.values()].map((name) => [name, text]))),
    refuses: ['SettingsError'],
    samples: ['8MiB', 'https://a.example/b', 'a.example:443,[::1]:80', '["a"]', 'a=call'],
    tokens: [',', '[', '*', '=', '%'],
  },
  {
    name: '.env',
    mayBeSlow: "dotenv is, on blank lines; the file is the operator's own",
    parse: ofBytes(parseEnvFile),
    refuses: ['SettingsError'],
    samples: ['export A="b" # c\nDB_NAME=d\n'],
    tokens: ['=', 'A=', '`', '\xff\xfe'],
  },
  {
    name: 'JSON body',
    parse: ofBytes(parseJsonBody),
    refuses: ['BadRequestException'],
    samples: ['{"a":[12345678901234567890,"b"]}'],
    tokens: JSON_TOKENS,
  },
  {
    name: 'plain call',
    parse: ofJson((body) =>
      asPlainCall(
        {
          accept: 'application/json, text/event-stream',
          'mcp-protocol-version': '2026-07-28',
          'mcp-method': 'tools/call',
          'mcp-name': 'a',
        },
        body,
      ),
    ),
    samples: [CALL],
    tokens: [...JSON_TOKENS, '"progressToken":1'],
  },
  {
    name: 'stdio wire',
    parse: (text) => {
      const input = new PassThrough();
      void new StdioWire(input, new Writable({ write: (_, __, done) => done() }), limits).start();
      input.emit('data', Buffer.from(`${text}\n`));
    },
    samples: [CALL],
    tokens: [...JSON_TOKENS, '"id":1'],
  },
  {
    name: 'token claims',
    parse: ofJson((claims) => isObject(claims) && callerOfClaims(claims, oauth)),
    samples: ['{"sub":"a","exp":1,"scope":"box:call","box_tools":["a*"]}'],
    tokens: JSON_TOKENS,
  },
  {
    name: 'policy',
    parse: ofJson((json) => enforceable(validated(PolicyDto, json))),
    refuses: ['InvalidError'],
    samples: [
      '{"network":["a.example"],"memory":"64MiB","env":{"A":"b"},"secrets":["S"],"grants":[{"tools":["a"]}]}',
    ],
    tokens: JSON_TOKENS,
  },
  {
    name: 'URI template',
    parse: ofPair(fitOf),
    samples: ['a://{b}/c/{d}|a://1/c/2'],
    tokens: ['{', '}', '{a}'],
  },
  {
    name: 'wildcard',
    parse: ofPair(matchesWildcard),
    samples: ['a*b?*c|aabbcc'],
    tokens: ['*', '?'],
  },
  {
    name: 'store text',
    parse: ofBytes(parseEntries),
    refuses: ['CorruptTextError'],
    samples: ['[{"mcp_tool_name":"a","n":1}]'],
    tokens: JSON_TOKENS,
  },
  {
    name: 'backup',
    parse: ofBytes(parseBackup),
    refuses: ['Error', 'CorruptTextError'],
    samples: ['{"mcp_box_backup":1}\n{"entry":{}}\n{"end":1}\n'],
    tokens: JSON_TOKENS,
  },
];

const uploads: Parser[] = [
  {
    name: 'source bytes',
    parse: ofBytes(decodeSource),
    refuses: ['LoadError'],
    samples: [`# coding: gbk\n${CODE}`, 'x = 1'],
    tokens: [...PYTHON, '--', '.py', '\xff\xfe'],
  },
  {
    name: 'source text',
    parse: normaliseSource,
    refuses: ['LoadError'],
    samples: [CODE, `Here:\n\`\`\`python\n  x = 1\n\`\`\`\n`],
    tokens: PYTHON,
  },
  {
    name: 'library imports',
    parse: libraryImports,
    refuses: ['LoadError'],
    samples: [CODE],
    tokens: [...PYTHON, 'from ', ','],
  },
  {
    name: 'requirement',
    parse: normaliseRequirement,
    refuses: ['LoadError'],
    samples: [`a_b[c]>=1.0,<2 ; os_name == "posix"`],
    tokens: ['[', '(', ';', ',', '==', ' and '],
  },
  {
    name: 'requirements block',
    parse: readRequirements,
    refuses: ['LoadError'],
    samples: ['"""\n<requirements>\na>=1 # b\n</requirements>\n"""'],
    tokens: ['<requirements>', '</requirements>', '"""'],
  },
  {
    name: 'PEP 723',
    parse: readRequirements,
    refuses: ['LoadError'],
    samples: ['# /// script\n# dependencies = ["a"]\n# ///\n'],
    tokens: ['# /// script\n', '# ///\n', '[', '{a=', '# '],
  },
  {
    name: 'multipart body',
    parse: ofBytes((body) => readForm(body, FORM)),
    refuses: ['LoadError'],
    samples: [
      '--b\r\nContent-Disposition: form-data; name="file"; filename="a.py"\r\n\r\nx\r\n--b--\r\n',
    ],
    tokens: ['--b', '\r\n', ';', '='],
  },
  {
    name: 'multipart header',
    parse: (type) => isForm(Buffer.from('--b'), type),
    samples: [FORM],
    tokens: ['boundary=', ';'],
  },
];

const sandbox: Parser[] = [
  {
    name: 'guest message',
    parse: (line) => parseGuestMessage(line, 100),
    samples: ['{"id":1,"result":{"a":[1]}}', '{"method":"box/call","id":2}'],
    tokens: JSON_TOKENS,
  },
  {
    name: 'guest output tags',
    parse: splitAtTags,
    samples: ['a\x1e1\x1fb'],
    tokens: ['\x1e', '\x1f', '\x1e1\x1f'],
  },
  {
    name: 'E2B frames',
    parse: (text) => new FrameReader().read(text),
    refuses: ['Error'],
    samples: ['box:{"number":0,"kind":"stdout","value":"YQ=="}\n'],
    tokens: [...JSON_TOKENS, 'box:'],
  },
  {
    name: 'network rule',
    parse: parseNetworkRule,
    refuses: ['Error'],
    samples: ['*.a.example:443', '[fd00::5]:5432'],
    tokens: ['[', ']', '*', '%', 'xn--', 'é'],
  },
  {
    name: 'proxy CONNECT',
    parse: tunnelTarget,
    refuses: ['ProxyError'],
    samples: ['a.example:443'],
    tokens: ['[', ']', '%', '@'],
  },
  {
    name: 'proxy request',
    parse: forwardTarget,
    refuses: ['ProxyError'],
    samples: ['http://a.example:80/b?c'],
    tokens: ['[', ']', '%', '@', '?'],
  },
  {
    name: 'pip.conf',
    parse: (text) => pipSettings([text], {}),
    samples: ['[global]\nfind-links = a\n  b\n'],
    tokens: ['[', ']', '=', '--'],
  },
  {
    name: 'uv.toml',
    parse: (text) => parseUvConfig(text, '/uv.toml'),
    refuses: ['SandboxUnavailableError'],
    samples: ['[[index]]\nurl = "a"\n'],
    tokens: ['[', ']', '=', '{a='],
  },
  {
    name: 'installer output',
    parse: redact,
    samples: ['at https://a:b@c.example/d?e. f:g@h'],
    tokens: ['://', 'https://', '@', '=', ')'],
  },
];

const hosts: Parser[] = [
  {
    name: 'SSH config line',
    parse: parseConfigLine,
    samples: ['Host = "a b" c # d'],
    tokens: ['='],
  },
  {
    name: 'SSH Host patterns',
    parse: ofPair((patterns, name) => isNamedBy(patterns.split(' '), name)),
    samples: ['a* !b?|aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab'],
    tokens: ['*', '?', '!', '[', '('],
  },
  {
    name: 'managed SSH config',
    parse: (text) => withoutHost(text, 'a'),
    samples: ['# c\nHost a b\n  User u\n\nHost c\n'],
    tokens: ['Host a\n', 'Match '],
  },
  {
    name: 'ssh -G',
    parse: (text) => jumpsOf(parseResolvedHost('a', text)),
    samples: ['port 22\nproxyjump u@[::1]:2,%h\n'],
    tokens: ['@', '[', ']', ',', '%'],
  },
  {
    name: 'ssh errors',
    parse: (text) => explainSshFailure('a', text),
    samples: ['a@b: Permission denied (publickey).\r\n'],
    tokens: ['@', '('],
  },
  {
    name: 'known_hosts',
    parse: (text) => [keysOf(text, 'a'), withoutName(text, 'a')],
    samples: ['@revoked a,b* ssh-ed25519 AAAA\n|1|YQ==|YQ== ssh-rsa AAAA\n'],
    tokens: ['|1|', ',', '*', '@', '!'],
  },
  {
    name: 'host and port',
    parse: parseTarget,
    refuses: ['ToolFailure'],
    samples: ['[::1]:22', 'a.example'],
    tokens: ['[', ']'],
  },
  {
    name: 'ProxyJump',
    parse: checkProxyJump,
    refuses: ['ToolFailure'],
    samples: ['u@a.example:22,b'],
    tokens: ['[', ']', '@', ','],
  },
  {
    name: 'shell script',
    parse: runsSudo,
    samples: ['A=1 env sh -c "$(sudo a)" 2>b <<E\nc\nE\n'],
    tokens: ['$(', '`', '(', '<<E', 'env ', 'eval ', 'sh -c ', 'case ', ';', 'c'],
  },
  {
    name: 'wrapper stream',
    parse: ofBytes((bytes) =>
      new WrapperStream(
        'MARK',
        'secret',
        () => undefined,
        () => undefined,
      ).push(bytes),
    ),
    samples: ['aMARK start 1\nb secret MARK exit 0\n'],
    tokens: ['MARK', 'MAR', 'secre'],
  },
  {
    name: 'job report',
    parse: (text) => windowIn(parseReport(text), 'stdout'),
    refuses: ['ToolFailure'],
    samples: ['mcp-box-job stdout 0 1 0 0 61\n'],
    tokens: ['mcp-box-job '],
  },
  {
    name: 'jump answers',
    parse: (text) => readAnswers(text, 2),
    samples: ['probe 0 open\nprobe end\n'],
    tokens: ['probe '],
  },
];

const documentation: Parser[] = [
  {
    name: 'llms index',
    parse: (text) => parseIndex(text, 'https://a.example/'),
    samples: ['## A\n- [b](c.md "d"): e\n- f https://a.example/g\n'],
    tokens: MARKDOWN,
  },
  {
    name: 'llms sections',
    parse: splitSections,
    samples: ['# A\nSource: https://a.example/b\n\nc\n## D\ne'],
    tokens: MARKDOWN,
  },
  {
    name: 'search terms',
    parse: queryTerms,
    samples: ['how to getHTTPServer v1.2 文档'],
    tokens: ['A', '_', '文'],
  },
];

export const PARSERS = [...server, ...uploads, ...sandbox, ...hosts, ...documentation];
