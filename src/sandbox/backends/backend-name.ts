export type BackendName = 'bwrap' | 'e2b-cloud' | 'e2b-self-hosted' | 'local';
