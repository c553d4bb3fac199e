import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { Coalesced } from '../common/coalesced';
import { CatalogueService } from '../gateway/catalogue.service';
import { ReadinessService } from '../observability/readiness.service';
import type { Program } from '../sandbox/program';
import { SandboxService } from '../sandbox/sandbox.service';
import { type Declaration, type StoredUpload, Store } from '../storage/store';
import { BackgroundImports } from './background-imports';
import { ImportService } from './import.service';
import { conflictOf, offer } from './offering';

interface Published {
  readonly program: Program;
  readonly withdraw: () => void;
}

/** Keeps the catalogue equal to the store, whoever changed the store. */
@Injectable()
export class PublisherService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Uploads');
  private readonly published = new Map<string, Published>();
  private readonly imports: BackgroundImports;
  private reported = new Set<string>();
  private readonly syncs = new Coalesced(() =>
    this.reconcile().catch((error: Error) =>
      this.report([`${error.message} The tools that are loaded are still served.`]),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly catalogue: CatalogueService,
    private readonly sandbox: SandboxService,
    private readonly readiness: ReadinessService,
    importer: ImportService,
  ) {
    this.imports = new BackgroundImports(
      async ({ name, code }) =>
        store.saveDeclaration(
          code,
          await importer.declarationOf({ name, code, policy: {}, variables: {} }),
        ),
      () => this.sync(),
    );
  }

  async onApplicationBootstrap(): Promise<void> {
    // Unlike later reads, this one may fail: a store that cannot be read stops the start.
    await this.reconcile();
    this.store.onChange(() => void this.sync());
    this.catalogue.onRefresh(() => this.store.catchUp().then(() => this.syncs.settled));
    this.readiness.waitFor('importing stored uploads', this.imports.idle());
  }

  onModuleDestroy(): void {
    this.imports.stop();
  }

  /** Resolves once the catalogue shows all that was stored before the call. Never rejects. */
  sync(): Promise<void> {
    return this.syncs.run();
  }

  private async reconcile(): Promise<void> {
    const { uploads, oddEntries } = await this.store.read();
    const stored = new Map(uploads.map((upload) => [upload.name, upload]));
    for (const [name, { program, withdraw }] of this.published) {
      if (stored.get(name)?.code === program.code) continue;
      this.published.delete(name);
      withdraw();
      this.sandbox.retire(program);
    }

    const waiting = uploads.filter(({ name }) => !this.published.has(name));
    this.imports.setWanted(waiting.filter(({ declaration }) => !declaration));
    const problems = [...oddEntries];
    for (const upload of waiting) {
      const { name, declaration } = upload;
      const problem = declaration ? this.publish(upload, declaration) : this.imports.failure(name);
      if (problem) problems.push(`The upload "${name}" is kept but not served. ${problem}`);
    }
    this.report(problems);
  }

  /** Returns the reason where it cannot. */
  private publish({ name, code }: StoredUpload, declaration: Declaration): string | undefined {
    const conflict = conflictOf(this.catalogue, name, declaration);
    if (conflict) return conflict;
    const program = { name, code, pins: declaration.pins, policy: {}, variables: {} };
    const withdraw = offer(this.catalogue, this.sandbox, program, declaration);
    this.published.set(name, { program, withdraw });
    return undefined;
  }

  /** Logs each problem when it appears, and not again while it lasts. */
  private report(problems: readonly string[]): void {
    for (const problem of problems) if (!this.reported.has(problem)) this.logger.warn(problem);
    this.reported = new Set(problems);
  }
}
