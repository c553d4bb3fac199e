import { InvalidError, UnavailableError } from '../common/refusals';

/** The store cannot be read or written now. The message names the cause and the remedy. */
export class StoreUnavailableError extends UnavailableError {}

/** The store will never take what was to be written, so it is no use trying again. */
export class UnstorableError extends InvalidError {}

/** A record is not in its format, and replacing it would lose what it holds. */
export class DamagedRecordError extends Error {}
