import type { Client } from '@modelcontextprotocol/client';
import { type Box, textOf } from './box';
import { eventually } from './eventually';

/** The id in the answer of a call that goes on, read from its words as a model would. */
export function callIdIn(result: { content?: unknown }) {
  const id = /"call_id": "(\w+)"/.exec(textOf(result))?.[1];
  if (!id) throw new Error(`The call did not answer with an id: ${textOf(result)}`);
  return id;
}

export const getCall = (client: Client, call_id: string, wait = 30) =>
  client.callTool({ name: 'get_call', arguments: { call_id, wait } });

/** Resolves to the one call that waits for approval, once there is one. */
export const onlyPending = (box: Box) =>
  eventually(async () => {
    const { items } = await box.must('GET', '/approvals');
    expect(items).toHaveLength(1);
    return items[0];
  });
