import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Call, CallStep } from '../call';
import { BackgroundStep } from './background.step';

/** Runs after every step that can refuse or delay a call. Only from here on may it be stored as running. */
@Injectable()
export class StartStep implements CallStep {
  constructor(private readonly background: BackgroundStep) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    call.hasStarted = true;
    if (call.client.tasks?.use !== 'demanded') return next();
    return this.background.detachOrRefuse(call).then(next);
  }
}
