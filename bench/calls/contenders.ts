import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { ADD_TOOL, startBox } from '../support/box';
import { type Contender, labelled } from '../support/contest';
import { FORMS } from '../support/mcp-client';
import type { Peer } from '../support/peers';

const SPIN_TOOL = `@mcp.tool
def spin(a: int, b: int) -> int:
    return a + b + sum(n % 2 for n in range(200_000)) - 100_000
`;

/** One peer's file, served in three ways. */
export interface Library {
  readonly name: string;
  readonly direct: Contender[];
  readonly perCore: Contender[];
  readonly hosted: Contender[];
}

export interface Contenders {
  readonly warm: Contender[];
  readonly fresh: Contender[];
  readonly libraries: Library[];
}

export async function startContenders(peers: Peer[], scratch: string): Promise<Contenders> {
  const boxWith = async (name: string, code: string, policy?: object): Promise<Contender[]> => {
    const box = await startBox(join(scratch, name));
    await box.upload(name, code, policy);
    const endpoints = FORMS.map((form) => box.endpoint(form));
    return labelled('', endpoints);
  };
  const libraries = [];
  for (const peer of peers) {
    const { name, code } = peer;
    libraries.push({
      name,
      direct: labelled(name, await peer.endpoints()),
      perCore: labelled(name, await peer.endpoints({ processes: availableParallelism() })),
      hosted: await boxWith(name, code),
    });
  }
  return {
    warm: await boxWith('warm', ADD_TOOL + SPIN_TOOL),
    fresh: await boxWith('fresh', ADD_TOOL, { isolation: 'fresh' }),
    libraries,
  };
}
