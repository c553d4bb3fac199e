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

/** The settings in `fallback` that `own` leaves open. */
export function missingFrom(own: IndexSettings, fallback: IndexSettings): IndexSettings {
  // Whoever names an index for one installer means it to be used, whatever the other is told.
  const namesIndex = own.index !== undefined || own.extraIndexes !== undefined;
  return Object.fromEntries(
    Object.entries(fallback).filter(
      ([key]) =>
        own[key as keyof IndexSettings] === undefined && !(key === 'noIndex' && namesIndex),
    ),
  );
}

export function words(text: string | undefined): string[] | undefined {
  return text?.match(/\S+/g) ?? undefined;
}
