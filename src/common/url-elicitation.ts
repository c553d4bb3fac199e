import { type CallToolResult, UrlElicitationRequiredError } from '@modelcontextprotocol/server';
import { toolError } from './tool-error';

/** The error by which a tool says that its user must open a URL before it can run. */
export function isUrlElicitation(error: unknown): error is UrlElicitationRequiredError {
  return error instanceof UrlElicitationRequiredError;
}

/** The same in words, for a caller that is not an MCP client. */
export function urlElicitationResult(error: UrlElicitationRequiredError): CallToolResult {
  const links = error.elicitations.map(({ message, url }) => `${message}: ${url}`);
  return toolError([error.message, ...links].join('\n'));
}
