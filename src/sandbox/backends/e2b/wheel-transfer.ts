import { z } from 'zod';
import { formatBytes } from '../../../config/parsers';
import { LoadError } from '../../sandbox.errors';
import type { Kernel } from './kernel';

/** As base64, this stays well under what one cell may print. */
const CHUNK_BYTES = 2 * 1024 * 1024;
const MAX_BUILT_BYTES = 1024 * 1024 * 1024;

/** A build ran in the kernel that sends this, so a name is held to what cannot be a path or an option. */
const builtWheels = z.array(
  z.object({ name: z.string().regex(/^\w[\w.!+-]{0,240}\.whl$/), bytes: z.int().positive() }),
);

/** Copies the wheels that a `build` request listed. The server never opens them. */
export async function copyWheels(built: unknown, from: Kernel, to: Kernel): Promise<void> {
  const { data: wheels } = builtWheels.safeParse(built);
  if (!wheels) throw new LoadError('A build left a file that is not a wheel.');
  if (wheels.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_BUILT_BYTES) {
    throw new LoadError(
      `The wheels that were built are larger than ${formatBytes(MAX_BUILT_BYTES)}.`,
    );
  }
  for (const { name, bytes } of wheels) {
    for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      const chunk = await from.request({ action: 'readWheel', name, offset, bytes: CHUNK_BYTES });
      await to.request({ action: 'appendToWheel', name, data: z.string().parse(chunk) });
    }
  }
}
