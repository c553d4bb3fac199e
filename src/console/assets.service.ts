import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Injectable } from '@nestjs/common';
import { NotFoundError } from '../common/refusals';
import { sha256 } from '../common/sha256';

/** Written by web/build.mjs. */
const DIRECTORY = join(__dirname, 'assets');

const MEDIA_TYPES: Readonly<Record<string, string>> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

interface Asset {
  readonly type: string;
  readonly etag: string;
  readonly body: Buffer;
  readonly gzipped: Buffer;
}

/** The console's bundled files, each read when it is first asked for. */
@Injectable()
export class AssetsService {
  private readonly loaded = new Map<string, Asset>();

  async get(name: string): Promise<Asset> {
    const asset = this.loaded.get(name) ?? (await this.load(name));
    this.loaded.set(name, asset);
    return asset;
  }

  private async load(name: string): Promise<Asset> {
    // Only a name from the listing becomes a path.
    const names = await readdir(DIRECTORY).catch((): string[] => []);
    if (!names.includes(name)) throw new NotFoundError('The console has no such file.');
    const body = await readFile(join(DIRECTORY, name));
    return {
      type: MEDIA_TYPES[extname(name)] ?? 'text/plain; charset=utf-8',
      etag: `W/"${sha256(body).slice(0, 32)}"`,
      body,
      gzipped: await promisify(gzip)(body),
    };
  }
}
