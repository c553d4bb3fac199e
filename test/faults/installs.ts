import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { useMachine } from '../support/environments';

/** The variables of a Box that has the machine's uv and packages, and the real pydantic. */
export function installingOn({ index, uv }: ReturnType<typeof useMachine>) {
  rmSync(join(index.directory, 'pydantic-2.8-py3-none-any.whl'));
  return { UV_INDEX: index.url, PATH: `${dirname(uv)}:${process.env.PATH}` };
}

export const needing = (name: string) => `# <requirements>
# ${name}
# </requirements>
import ${name}
@mcp.tool
def use_${name}():
    return ${name}.VERSION
`;
