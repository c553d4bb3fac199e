import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { positionIn } from '../../../../common/text';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { checked, type ProjectTree } from './project-tree';

export const FASTMCP_CONFIG = 'fastmcp.json';

const strings = z.array(z.string());
const config = z.object({
  source: z.object({ path: z.string(), entrypoint: z.string().nullish() }).nullish(),
  environment: z
    .object({
      python: z.string().nullish(),
      dependencies: strings.nullish(),
      requirements: z.string().nullish(),
      project: z.string().nullish(),
      editable: z.union([strings, z.string()]).nullish(),
    })
    .nullish(),
  deployment: z
    .object({ env: z.record(z.string(), z.string()).nullish(), args: strings.nullish() })
    .nullish(),
});
export type FastMcpConfig = z.output<typeof config>;

/** Empty where the project has none. */
export async function readFastMcpConfig(tree: ProjectTree): Promise<FastMcpConfig> {
  const text = await tree.text(FASTMCP_CONFIG);
  if (text === undefined) return {};
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return checked(FASTMCP_CONFIG, config, value);
  const { line } = positionIn(text, first.offset);
  throw new LoadError(
    `${FASTMCP_CONFIG}, line ${line}: not valid JSON (${printParseErrorCode(first.error)}).`,
  );
}
