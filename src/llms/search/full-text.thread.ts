import { workerData } from 'node:worker_threads';
import { answerRequests } from '../thread';
import { type Download, readText } from '../web/download';
import { FullText, type FullTextQuery } from './full-text';

export type FullTextRequest = FullTextQuery | { readonly anchor: string; readonly url: string };

const fullText = new FullText(readText(workerData as Download));

answerRequests((request: FullTextRequest) =>
  'anchor' in request ? fullText.section(request.anchor, request.url) : fullText.search(request),
);
