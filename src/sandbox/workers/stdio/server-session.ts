import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/server';
import { isObject } from '../../../common/is-object';
import { VERSION } from '../../../common/version';
import { GuestError, GuestRpcError } from '../../sandbox.errors';
import { type Call, writeMessage } from '../guest-message';
import { ask } from '../guest-requests';
import type { Worker } from '../worker';

type Result = Record<string, unknown>;

/** The last revision in which a server may ask its client in mid-call, which most still do. */
const LAST_WITH_HANDSHAKE = '2025-11-25';
const MODERN = '2026-07-28';
const CLIENT_INFO = { name: 'mcp-box', version: VERSION };
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };
const MAX_ROUNDS = 32;

/** Agrees on a protocol revision with a stdio server. The gateway translates for each client. */
export class ServerSession {
  private isModern = false;

  constructor(private readonly worker: Worker & { tell(method: string, params: object): void }) {}

  /** Resolves to the server's capabilities. */
  async open(): Promise<Result> {
    const { capabilities } = await this.initialize(LAST_WITH_HANDSHAKE).catch((error: unknown) =>
      this.afterRefusal(error),
    );
    const declared = isObject(capabilities) ? capabilities : {};
    // Each client's own level is applied later.
    if (declared.logging && !this.isModern)
      this.worker.tell('logging/setLevel', { level: 'debug' });
    // Servers that were written by hand often declare nothing.
    return (declared.resources ?? declared.prompts) ? declared : { tools: {}, ...declared };
  }

  /** With no handshake, each request says who sends it. */
  withEnvelope(params: { _meta?: object }, call?: Call): object {
    if (!this.isModern) return params;
    const { elicitation, sampling, roots } = call
      ? (call.context.clientCapabilities ?? {})
      : CAPABILITIES;
    const _meta = {
      ...params._meta,
      [PROTOCOL_VERSION_META_KEY]: MODERN,
      [CLIENT_INFO_META_KEY]: CLIENT_INFO,
      [CLIENT_CAPABILITIES_META_KEY]: { elicitation, sampling, roots },
      [LOG_LEVEL_META_KEY]: 'debug',
    };
    return { ...params, _meta };
  }

  private async initialize(protocolVersion: string): Promise<Result> {
    const params = { protocolVersion, clientInfo: CLIENT_INFO, capabilities: CAPABILITIES };
    const result = await this.worker.importStep('initialize', params);
    writeMessage(this.worker.guest.channel, { method: 'notifications/initialized' });
    return result;
  }

  private async afterRefusal(refusal: unknown): Promise<Result> {
    if (!(refusal instanceof GuestRpcError)) throw refusal;
    const supported = isObject(refusal.data) ? refusal.data.supported : undefined;
    const older = (Array.isArray(supported) ? supported : [])
      .filter((each): each is string => typeof each === 'string' && each < LAST_WITH_HANDSHAKE)
      .sort()
      .at(-1);
    if (older) return this.initialize(older);
    this.isModern = true;
    return this.worker.importStep('server/discover', {}).catch(() => {
      throw new GuestError(`The server refused to initialize: ${refusal.message}`);
    });
  }
}

/** On 2026-07-28 a server's question is a result, and the request is sent again with the answers. */
export async function inRounds(
  worker: Pick<Worker, 'callSeconds' | 'timedOut'>,
  { context }: Call,
  send: (round: object) => Promise<Result>,
): Promise<Result> {
  const deadline = performance.now() + worker.callSeconds * 1000;
  let round = {};
  for (let count = 0; count < MAX_ROUNDS; count++) {
    const result = await send(round);
    if (isObject(result._meta)) delete result._meta[SERVER_INFO_META_KEY];
    const { resultType, inputRequests, requestState } = result;
    if (resultType !== 'input_required') return result;
    const asks = isObject(inputRequests) && Object.keys(inputRequests).length > 0;
    try {
      round = {
        requestState,
        inputResponses: asks ? await ask(inputRequests, context) : undefined,
      };
    } catch (error) {
      throw new GuestError((error as Error).message);
    }
    if (performance.now() > deadline) throw new GuestError(worker.timedOut);
  }
  throw new GuestError(`The server asked for input more than ${MAX_ROUNDS} times in one call.`);
}
