import { isDeepStrictEqual } from 'node:util';
import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import type { Origin } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { InvalidError } from '../../common/refusals';
import { secretNames } from '../../common/secret-names';
import { SerialTask } from '../../common/serial-task';
import { MetricsService } from '../../observability/metrics/metrics.service';
import { ReadinessService } from '../../observability/readiness.service';
import type { Instance, ProgramOptions } from '../../sandbox/program';
import { SecretsService, type SecretValues } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import { type Declaration, declarationKey } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { PolicyService } from '../policy/policy.service';
import { type Sourced, SourcesService } from '../sources/sources.service';
import { originOf, type Upload, withCheckedPolicy } from '../upload';
import { BackgroundImports } from './background-imports';
import { UploadProvider } from './upload-provider.service';

/** An upload as it should be served. */
interface Wanted {
  readonly source: Sourced;
  readonly options: ProgramOptions;
  readonly origin: Origin;
  readonly declarationKey: string;
  readonly declaration?: Declaration;
}

interface Published {
  readonly wanted: Wanted;
  readonly instance: Instance;
  readonly withdraw: () => void;
}

/** Keeps the catalogue in sync with the store, whichever process changed the store. */
@Injectable()
export class PublisherService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Uploads');
  private readonly published = new Map<string, Published>();
  private readonly imports: BackgroundImports<Wanted & { name: string }>;
  private problems = new Map<string, string>();
  private reported = new Set<string>();
  private readonly syncs = new SerialTask(() =>
    this.reconcile().catch((error: Error) =>
      this.report([`${error.message} The tools that are loaded are still served.`]),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly catalogue: CatalogueService,
    private readonly provider: UploadProvider,
    private readonly readiness: ReadinessService,
    private readonly policies: PolicyService,
    private readonly secrets: SecretsService,
    private readonly sources: SourcesService,
    metrics: MetricsService,
  ) {
    metrics.gauge('uploads_served', 'Uploads that are published.', () => this.published.size);
    const failed = 'Uploads that are kept but cannot be served.';
    metrics.gauge('uploads_failed', failed, () => this.problems.size);
    this.imports = new BackgroundImports(
      async ({ source, options, declarationKey }) => {
        const declaration = await sources.describe(source, { ...options, diskId: undefined });
        await uploads.saveDeclaration(declarationKey, declaration);
      },
      () => this.syncs.run(),
    );
  }

  async onApplicationBootstrap(): Promise<void> {
    // Unlike later reads, this one may fail: a store that cannot be read stops the start.
    await this.reconcile();
    this.store.onChange(() => this.syncs.run());
    this.catalogue.onRefresh(() => this.store.catchUp());
    this.readiness.waitFor('importing stored uploads', this.imports.idle());
  }

  onModuleDestroy(): void {
    this.imports.stop();
  }

  isServed(name: string): boolean {
    return this.published.has(name);
  }

  warningsOf(name: string): string[] {
    return this.published.get(name)?.instance.warnings?.() ?? [];
  }

  /** Why the upload is kept but not served. */
  problemOf(name: string): string | undefined {
    return this.problems.get(name);
  }

  private async reconcile(): Promise<void> {
    const stored = await this.uploads.scan();
    const uploads = stored.uploads
      .map(withCheckedPolicy)
      .filter(({ metadata }) => !metadata.disabled);
    const secrets = await this.secrets.valuesFor(
      uploads.flatMap(({ metadata }) => secretNames(metadata.policy?.secrets)),
    );

    // Nothing is awaited from here on, so no call finds a tool missing between two versions.
    this.problems = new Map();
    const wanted = new Map<string, Wanted>();
    for (const upload of uploads) {
      try {
        wanted.set(upload.name, this.wanted(upload, secrets));
      } catch (error) {
        if (!(error instanceof InvalidError)) throw error;
        this.problems.set(upload.name, error.message);
      }
    }
    for (const [name, published] of this.published) {
      if (isDeepStrictEqual(wanted.get(name), published.wanted)) continue;
      this.published.delete(name);
      published.withdraw();
      published.instance.retire();
    }

    const waiting = [...wanted].filter(([name]) => !this.published.has(name));
    this.imports.setWanted(
      waiting.flatMap(([name, each]) => (each.declaration ? [] : [{ ...each, name }])),
    );
    for (const [name, each] of waiting) {
      const problem = each.declaration
        ? this.publish(each, each.declaration)
        : this.imports.failure(name);
      if (problem) this.problems.set(name, problem);
    }
    const unserved = [...this.problems].map(
      ([name, problem]) => `The upload "${name}" is kept but not served. ${problem}`,
    );
    this.report([...stored.problems, ...unserved]);
  }

  /** Throws `InvalidError` where its policy cannot be honoured. */
  private wanted(upload: Upload, secrets: SecretValues): Wanted {
    const { name, metadata, declaration, damage } = upload;
    if (damage) throw new InvalidError(damage);
    const { id: diskId, source, prefix } = metadata;
    return {
      source: { code: upload.code, metadata: { source, prefix } },
      options: { name, diskId, ...this.policies.launchOptions(upload, secrets) },
      origin: originOf(upload),
      declarationKey: declarationKey(upload),
      declaration,
    };
  }

  /** Returns the reason where it cannot. */
  private publish(wanted: Wanted, declaration: Declaration): string | undefined {
    const { source, options, origin } = wanted;
    const conflict = this.provider.conflict(options.name, declaration);
    if (conflict) return conflict;
    let instance;
    try {
      instance = this.sources.launch(source, options, declaration);
    } catch (error) {
      if (error instanceof InvalidError) return error.message;
      throw error;
    }
    const withdraw = this.provider.publish(instance, options, declaration, origin);
    this.published.set(options.name, { wanted, instance, withdraw });
    return undefined;
  }

  /** Logs each problem when it appears, and not again while it lasts. */
  private report(problems: readonly string[]): void {
    for (const problem of problems) if (!this.reported.has(problem)) this.logger.warn(problem);
    this.reported = new Set(problems);
  }
}
