import type { Server } from './server';

export const NPM_SERVERS: Server[] = [];
