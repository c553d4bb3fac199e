/** By its first bytes. Any gzip file counts as a tar.gz. */
export function archiveFormat(bytes: Buffer): 'zip' | 'tar' | 'tar.gz' | undefined {
  if (['504b0304', '504b0506'].includes(bytes.toString('hex', 0, 4))) return 'zip';
  if (bytes.toString('hex', 0, 2) === '1f8b') return 'tar.gz';
  return /^ustar( {2})?\0/.test(bytes.toString('latin1', 257, 265)) ? 'tar' : undefined;
}
