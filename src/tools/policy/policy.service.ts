import { Injectable } from '@nestjs/common';
import { InvalidError } from '../../common/refusals';
import { SecretMask } from '../../common/secret-mask';
import { secretBinding } from '../../common/secret-names';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { policyRefusal } from '../../sandbox/backends/capabilities';
import { BackendDefinition } from '../../sandbox/backends/sandbox-backend';
import { workerCount } from '../../sandbox/pool/pool-limits';
import type { Program } from '../../sandbox/program';
import { NO_GRANTS } from '../../sandbox/sandbox.errors';
import { SandboxService } from '../../sandbox/sandbox.service';
import type { SecretValues } from '../../secrets/secrets.service';
import { SourcesService } from '../sources/sources.service';
import type { Upload } from '../upload';
import { enforceable, type PolicyDto } from './policy.dto';

const MAX_FOREGROUND_SECONDS = 3600;

type PolicyOptions = Pick<Program, 'policy' | 'variables' | 'mask'>;

/** Turns a policy into what a worker is started with. */
@Injectable()
export class PolicyService {
  constructor(
    private readonly backend: BackendDefinition,
    private readonly sandbox: SandboxService,
    private readonly settings: Settings,
    private readonly sources: SourcesService,
  ) {}

  /** For a policy that is being set. What it names on the host is checked again for each worker. */
  async check(upload: Upload, secrets: SecretValues): Promise<void> {
    await this.sandbox.checkPolicy(this.launchOptions(upload, secrets).policy);
  }

  /** Throws `InvalidError` if this server cannot enforce the policy. No field is ever silently ignored. */
  launchOptions(upload: Upload, secrets: SecretValues): PolicyOptions {
    const given = upload.metadata.policy;
    const policy = { ...enforceable(given), ...this.timeoutOf(given) };
    const { source, kind } = this.sources.of(upload);
    const missing = kind.secrets?.(source).find((name) => !policy.secrets?.includes(name));
    if (missing)
      throw new InvalidError(`Its source uses the secret ${missing}, so secrets must list it.`);
    const refusal = kind.policyRefusal
      ? kind.policyRefusal(policy)
      : policyRefusal(this.backend, policy);
    if (refusal) throw new InvalidError(refusal);
    if (policy.grants?.length && kind.isStdio?.(source, upload.declaration))
      throw new InvalidError(NO_GRANTS);
    const { limits } = this.settings;
    const workers = workerCount('workers', this.backend, limits);
    if ((policy.workers ?? 0) > workers) {
      throw new InvalidError(
        `workers is greater than the server's total limit (${quoteLimit({ ...limits, workers }, 'workers')}).`,
      );
    }

    const bindings = (policy.secrets ?? []).map(secretBinding);
    const own = bindings.map(({ variable, secret }) => {
      if (Object.hasOwn(policy.env ?? {}, variable))
        throw new InvalidError(`${variable} is both in secrets and in env.`);
      if (bindings.some((other) => other.variable === variable && other.secret !== secret))
        throw new InvalidError(`${variable} is given two secrets.`);
      return [variable, valueOf(secret, secrets)] as const;
    });
    return {
      policy,
      variables: { ...policy.env, ...Object.fromEntries(own) },
      mask: own.length > 0 ? new SecretMask(own.map(([, value]) => value)) : undefined,
    };
  }

  private timeoutOf({ background, timeout }: PolicyDto = {}): { timeout?: number } {
    if (background) return { timeout: timeout ?? this.settings.approvals.backgroundSeconds };
    if ((timeout ?? 0) <= MAX_FOREGROUND_SECONDS) return {};
    throw new InvalidError(
      `timeout must not be greater than ${MAX_FOREGROUND_SECONDS}, unless background is true.`,
    );
  }
}

function valueOf(name: string, secrets: SecretValues): string {
  const value = secrets.get(name);
  if (value !== undefined) return value;
  throw new InvalidError(
    secrets.has(name)
      ? `The secret ${name} was stored under another encryption key. Set MCP_BOX_ENCRYPTION_KEY to that key, or delete the secrets and store them again.`
      : `There is no secret named ${name}. Store it first.`,
  );
}
