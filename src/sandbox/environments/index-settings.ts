/** Where packages come from, in terms that pip and uv share. A setting that is unset is absent. */
export interface IndexSettings {
  readonly index?: string;
  readonly extraIndexes?: readonly string[];
  readonly findLinks?: readonly string[];
  readonly noIndex?: boolean;
  readonly trustedHosts?: readonly string[];
  readonly caFile?: string;
  readonly clientCertificate?: string;
  readonly proxy?: string;
  readonly timeoutSeconds?: string;
}

/** `own`, with `fallback` for each setting that it leaves unset. */
export function withFallback(own: IndexSettings, fallback: IndexSettings): IndexSettings {
  // An index that is set for one installer is used, even if the other installer has `no-index`.
  const namesIndex = own.index !== undefined || own.extraIndexes !== undefined;
  return {
    ...fallback,
    noIndex: !namesIndex && fallback.noIndex,
    ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
  };
}

export function words(text: string | undefined): string[] | undefined {
  return text?.match(/\S+/g) ?? undefined;
}

export function isTrue(text: string | undefined): boolean {
  return /^(1|y|yes|t|true|on)$/i.test(text ?? '');
}
