import type { CallContext } from '../common/call-context';

/** Where a call's notifications go. */
export type Listener = Pick<CallContext, 'reportProgress' | 'log'>;

/** All that a running call has of its client. */
export type ClientLink = Listener & Pick<CallContext, 'clientCapabilities' | 'ask'>;

export interface Call<Outcome> {
  /** Rejects only with a `ProtocolError`. */
  readonly result: Promise<Outcome>;
  /** Does nothing once the result is there. */
  readonly cancel: () => void;
}

export type StartCall<Outcome> = (client: ClientLink) => Call<Outcome>;
