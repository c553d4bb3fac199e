import { InvalidError, UnavailableError } from '../common/refusals';

/** The upload is at fault: its code or its requirements. The message is written for its author. */
export class LoadError extends InvalidError {}

/** This machine cannot run uploads. The message gives the remedy. */
export class SandboxUnavailableError extends UnavailableError {}
