import type { Tool } from '@modelcontextprotocol/server';

/** What importing an upload found. It is kept by the hash of the code, so a start needs no Python. */
export interface Declaration {
  readonly tools: readonly Tool[];
  /** Every package of the upload's environment, at the exact version that was resolved. */
  readonly pins: readonly string[];
}

export interface StoredUpload {
  readonly name: string;
  readonly code: string;
  /** The id of the caller who added it; absent from entries written by hand. */
  readonly owner?: string;
  /** Absent until this exact code has been imported. */
  readonly declaration?: Declaration;
}

export interface StoreContents {
  /** In the order in which they were added; names are unique. */
  readonly uploads: readonly StoredUpload[];
  /** One sentence for each entry that is kept but cannot be served, such as one with no code. */
  readonly oddEntries: readonly string[];
}

/** The upload's name, or the name of a tool that it declares, belongs to another upload. */
export class NameTakenError extends Error {}

/** The store cannot be read or written now. The message names the cause and the remedy. */
export class StoreUnavailableError extends Error {}

/** Where uploads are kept. A write resolves only once it is durable. */
export abstract class UploadStore {
  /** For the start-up summary, such as `file /srv/box/config/mcp-tool.json`. Holds no secret. */
  abstract readonly description: string;

  abstract read(): Promise<StoreContents>;

  /** Of concurrent adds that share a name, in any processes, all but one get `NameTakenError`. */
  abstract add(upload: Required<StoredUpload>): Promise<void>;

  /** Resolves to false where there is no such upload. */
  abstract remove(name: string): Promise<boolean>;

  /** Records what the import of an entry that had no declaration found. */
  abstract saveDeclaration(code: string, declaration: Declaration): Promise<void>;

  /** Calls the listener soon after another process, or a person, may have changed the contents. */
  abstract onChange(listener: () => void): void;
}
