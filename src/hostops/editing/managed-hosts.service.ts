import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { followLinks, ignoreMissing } from '../../common/disk';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { expandGlob } from '../ssh/config-tree';
import { hostSchema, parseResolvedHost, publicHost, type ResolvedHost } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { inScratchDirectory } from '../../common/runtime-directory';
import { Secrets } from '../ssh/secrets.service';
import { SshClient } from '../ssh/ssh-client.service';
import { optionsByAlias, withHost, withInclude, withoutHost } from './config-text';
import { editFile, exclusively, readBytes, toBytes, type Undo } from './file-edit';
import { definitionOf, hostBlock, type HostBlock, type NewHost } from './host-block';
import { HostKeys } from './host-keys.service';

export const addHostResult = z.object({
  alias: z.string(),
  config_file: z.string(),
  include_added: z.boolean(),
  host: hostSchema,
});

export const removeHostResult = z.object({
  alias: z.string(),
  known_hosts_removed: z.int(),
  secret_removed: z.boolean(),
});

type Added = z.output<typeof addHostResult>;
type Removal = { alias: string; forget_known: boolean; drop_secret: boolean };
export type Removed = z.output<typeof removeHostResult>;

/** The hosts of the managed file. */
@Injectable()
export class ManagedHosts {
  private readonly file: string;

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly directory: HostDirectory,
    private readonly keys: HostKeys,
    private readonly secrets: Secrets,
  ) {
    this.file = directory.paths.managedConfigFile;
  }

  /** Every alias in the file, with the arguments of `add` if those can express its whole block. */
  async definitions(): Promise<Map<string, NewHost | undefined>> {
    const text = Buffer.from((await readBytes(this.file)) ?? '', 'latin1').toString();
    const blocks = [...optionsByAlias(text)];
    return new Map(blocks.map(([alias, lines]) => [alias, lines && definitionOf(alias, lines)]));
  }

  async add(host: NewHost): Promise<Added> {
    const block = hostBlock(host);
    const wanted = await this.resolveAlone(block);
    return exclusively(this.file, async () => {
      await this.refuseHandWritten(block.alias);
      const undos: Undo[] = [];
      return this.write(block, wanted, undos).catch(async (error: unknown) => {
        for (const undo of undos.reverse()) await undo();
        throw error;
      });
    });
  }

  remove({ alias, forget_known, drop_secret }: Removal): Promise<Removed> {
    const without = (text: string): string => withoutHost(text, toBytes(alias));
    return exclusively(this.file, async () => {
      const text = (await readBytes(this.file)) ?? '';
      if (without(text) === text) {
        throw new ToolFailure(
          `${JSON.stringify(alias)} is not in ${this.file}. Only hosts that add_host wrote can be removed; edit others by hand.`,
        );
      }
      const secret = drop_secret ? this.secrets.path(alias) : undefined;
      // A block that ssh rejects must be removable too, though its keys cannot be found.
      const host = await this.directory.require(alias).catch(() => undefined);
      await this.ssh.disconnect(alias);
      const forgotten = forget_known && host ? await this.keys.forgetHost(host) : 0;
      await editFile(this.file, without);
      const dropped = secret && (await rm(secret).then(() => true, ignoreMissing));
      return { alias, known_hosts_removed: forgotten, secret_removed: dropped === true };
    });
  }

  private async write(block: HostBlock, wanted: ResolvedHost, undos: Undo[]): Promise<Added> {
    const { alias } = block;
    const [name, lines] = [toBytes(alias), toBytes(block.text)];
    const old = (await readBytes(this.file)) ?? '';
    const isKnown = withoutHost(old, name) !== old;
    const isSame = `${old}\n`.includes(`\n${lines}\n`);
    if (isKnown && !isSame) await this.ssh.disconnect(alias);
    undos.push(await editFile(this.file, (text) => withHost(text, name, lines)));

    const needsInclude = !(await this.isIncluded());
    if (needsInclude) {
      const include = (text: string): string => withInclude(text, toBytes(this.file));
      undos.push(await editFile(this.directory.paths.configFile, include));
    }
    const host = await this.readBack(block, wanted);
    return { alias, config_file: this.file, include_added: needsInclude, host: publicHost(host) };
  }

  /** Resolves the block on its own, so that a value that ssh rejects never reaches the real config. */
  private resolveAlone({ alias, text }: HostBlock): Promise<ResolvedHost> {
    return inScratchDirectory(async (scratch) => {
      const file = join(scratch, 'config');
      await writeFile(file, text);
      const timeoutSeconds = this.settings.hostops.resolveSeconds;
      const args = ['-GT', '-F', file, '--', alias];
      const result = await this.ssh.run('ssh', args, { timeoutSeconds });
      if (result.code === 0) return parseResolvedHost(alias, result.stdout);
      throw new ToolFailure(
        result.timedOut
          ? `ssh -G did not answer within HOSTOPS_MCP_SSH_G_TIMEOUT (${timeoutSeconds} s).`
          : `ssh rejects this host. Correct this: ${result.stderr.replaceAll(file, 'config').trim()}`,
      );
    });
  }

  private async readBack(block: HostBlock, wanted: ResolvedHost): Promise<ResolvedHost> {
    const host = await this.directory.require(block.alias);
    for (const keyword of block.keywords) {
      const [value, got] = [wanted, host].map(({ options }) => options.get(keyword));
      // Identity files add up; of every other option, ssh takes the first.
      if (got === value || got?.split('\n').includes(value ?? '')) continue;
      throw new ToolFailure(
        `ssh would use "${keyword} ${got}" for ${block.alias}, not "${value}", because an earlier line sets it. ` +
          `Move that line below the hosts of ${this.file} and their Include. Nothing was changed.`,
      );
    }
    // Refuses a loop of jump hosts, which would make ssh start itself endlessly.
    await this.directory.route(block.alias);
    return host;
  }

  private async refuseHandWritten(alias: string): Promise<void> {
    for (const declared of this.directory.snapshot().tree.aliases) {
      if (declared.alias !== alias || (await this.isManaged(declared.file))) continue;
      throw new ToolFailure(
        `${JSON.stringify(alias)} is written by hand in ${declared.file}. Edit it there, or choose another alias.`,
      );
    }
  }

  private async isIncluded(): Promise<boolean> {
    const { includes } = this.directory.snapshot().tree;
    const always = includes.filter(({ conditional }) => !conditional);
    const files = always.flatMap(({ pattern }) => expandGlob(pattern));
    const all = [this.directory.paths.configFile, ...files];
    return (await Promise.all(all.map((file) => this.isManaged(file)))).includes(true);
  }

  private async isManaged(file: string): Promise<boolean> {
    return (await followLinks(file)) === (await followLinks(this.file));
  }
}
