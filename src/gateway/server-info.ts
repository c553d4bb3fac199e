import { VERSION } from '../common/version';

export const SERVER_INFO = { name: 'mcp-box', version: VERSION, title: 'MCP Box' };
