import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import type { Call, CallRequest } from './call';
import { CallRegistry } from './call-registry.service';
import { CallService } from './call.service';
import { InputRounds } from './input-rounds';

/**
 * Runs calls whose questions are returned as the result of a request. Between requests, the call is
 * parked.
 */
@Injectable()
export class InputRoundsService {
  private readonly rounds = new WeakMap<Call, InputRounds>();

  constructor(
    private readonly calls: CallService,
    private readonly registry: CallRegistry,
  ) {}

  /** The call starts when the first round is served. */
  open(caller: Caller, request: CallRequest): InputRounds {
    const rounds: InputRounds = new InputRounds(
      (client) => this.calls.start(caller, request, client),
      (call) => {
        this.rounds.set(call, rounds);
        return this.registry.park(call);
      },
    );
    return rounds;
  }

  /** Throws a `ProtocolError` unless a call of this caller is parked under that state. */
  resume(caller: Caller, requestState: string, request?: CallRequest): InputRounds {
    return this.rounds.get(this.registry.resume(caller, requestState, request)) as InputRounds;
  }
}
