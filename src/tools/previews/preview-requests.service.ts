import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { InvalidError } from '../../common/refusals';
import { PYTHON_TYPE } from '../../common/rest-client';
import { secretBinding } from '../../common/secret-names';
import { isGitUrl, kindOfAddress } from '../../common/source-address';
import { validated } from '../../http/validation';
import type { LoadProgress } from '../../sandbox/program';
import { SecretDto } from '../../secrets/secret.dto';
import { SecretsService } from '../../secrets/secrets.service';
import { sandboxWarnings } from '../client-settings/client-config';
import { NewSecrets } from '../client-settings/new-secrets';
import { requestFor, withoutCredentials } from '../client-settings/server-request';
import type { Submission } from '../lifecycle/next-version';
import { SubmissionsService } from '../lifecycle/submissions.service';
import { PolicyDto, withoutDefaults } from '../policy/policy.dto';
import { decodeSource } from '../sources/file/decode-source';
import { SourceRequest } from '../sources/source-request.dto';
import type { Upload } from '../upload';
import { GivenPlaceholders, serverIn } from './pasted-settings';
import type { PreviewDto } from './previews.dto';

interface PreviewRequest {
  readonly contents: Pick<Submission, 'code' | 'source' | 'policy'>;
  readonly secrets: NewSecrets;
  readonly warnings: readonly string[];
}

/** Reads a preview request, for any kind of source. */
@Injectable()
export class PreviewRequestsService {
  constructor(
    private readonly submissions: SubmissionsService,
    private readonly secrets: SecretsService,
  ) {}

  /** `base` is the existing upload that it would replace. */
  async read(
    caller: Caller,
    dto: PreviewDto,
    base: Upload | undefined,
    progress: LoadProgress,
  ): Promise<PreviewRequest> {
    const secrets = new NewSecrets(dto.name, await this.secrets.list());
    const bound = Object.entries(dto.secrets ?? {}).map((pair) => secrets.bind(...pair));
    const { variables, request } = await sourceRequestOf(dto, secrets);
    for (const value of secrets.values.values()) validated(SecretDto, { value });
    const given = dto.policy && validated(PolicyDto, dto.policy);
    const policy = joined([base?.metadata.policy, variables, given, { secrets: bound }]);

    let contents;
    if (request) {
      if (isGitUrl(request.source)) progress.begin('Fetching the repository');
      contents = await this.submissions.ofSource(caller, dto.name, request);
    } else if (dto.upgrade && base) {
      if (base.metadata.source?.git) progress.begin('Fetching the repository');
      contents = await this.submissions.ofStored(base);
    } else {
      const code = decodeSource(Buffer.from(dto.file ?? '', 'base64'), PYTHON_TYPE);
      contents = this.submissions.ofFile({ code });
    }
    const mounts = policy.mounts?.map(({ target }) => target) ?? [];
    return {
      contents: { code: contents.code, source: contents.source, policy },
      secrets,
      warnings: sandboxWarnings(request?.args ?? [], variables?.env ?? {}, mounts),
    };
  }
}

export function assertOneSource({ file, source, settings, upgrade }: PreviewDto): void {
  if ([file !== undefined, source, settings, upgrade].filter(Boolean).length !== 1)
    throw new InvalidError('Give one of file, source, settings and upgrade.');
}

async function sourceRequestOf(
  { source, settings }: PreviewDto,
  secrets: NewSecrets,
): Promise<{ request?: SourceRequest; variables?: PolicyDto }> {
  if (settings) {
    const server = serverIn(settings.text, settings.server);
    const placeholders = new GivenPlaceholders(settings.values ?? {});
    const { variables, ...request } = await requestFor(server, placeholders, secrets);
    return { request: validated(SourceRequest, request), variables };
  }
  if (!source) return {};
  const request = validated(SourceRequest, source);
  if (kindOfAddress(request.source) !== 'remote') return { request };
  const { headers = {}, oauth } = request;
  const isPlain = oauth && !oauth.client_secret.includes('${');
  const stored = isPlain && secrets.add('client_secret', oauth.client_secret, true);
  return {
    request: {
      ...request,
      ...withoutCredentials(request.source, headers, secrets),
      ...(oauth && stored && { oauth: { ...oauth, client_secret: `\${${stored}}` } }),
    },
  };
}

/** Later policies override earlier ones. A variable gets the last value or secret that it is given. */
function joined(policies: readonly (PolicyDto | undefined)[]): PolicyDto {
  const [env, secrets] = [new Map<string, string>(), new Map<string, string>()];
  let all: PolicyDto = {};
  for (const policy of policies) {
    all = { ...all, ...withoutDefaults(policy) };
    for (const [variable, value] of Object.entries(policy?.env ?? {})) {
      secrets.delete(variable);
      env.set(variable, value);
    }
    for (const item of policy?.secrets ?? []) {
      const { variable } = secretBinding(item);
      env.delete(variable);
      secrets.set(variable, item);
    }
  }
  const policy = { ...all, env: Object.fromEntries(env), secrets: [...secrets.values()] };
  return validated(PolicyDto, policy);
}
