import { parentPort, workerData } from 'node:worker_threads';
import { type CanonicalArchive, canonicalArchive } from './canonical-archive';
import { ArchiveError, type ProjectLimits } from './project-files';
import { selectFiles } from './select-files';

export interface NormaliseRequest {
  readonly bytes: Uint8Array;
  readonly limits: ProjectLimits;
}

export type NormaliseReply = CanonicalArchive | { readonly refusal: string };

async function normalise({ bytes, limits }: NormaliseRequest): Promise<NormaliseReply> {
  try {
    const archive = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return await canonicalArchive(await selectFiles(archive, limits));
  } catch (error) {
    if (error instanceof ArchiveError) return { refusal: error.message };
    throw error;
  }
}

void normalise(workerData as NormaliseRequest).then((reply) => parentPort?.postMessage(reply));
