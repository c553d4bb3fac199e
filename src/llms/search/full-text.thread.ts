import { workerData } from 'node:worker_threads';
import { answerRequests } from '../thread';
import { type Download, readText } from '../web/download-cache';
import { FullText, type FullTextQuery, type IndexLink } from './full-text';

export type FullTextRequest =
  | (FullTextQuery & { readonly links?: readonly IndexLink[] })
  | { readonly anchor: string; readonly url: string };

const download = workerData as Download;
const fullText = new FullText(readText(download), download.url);

answerRequests((request: FullTextRequest) => {
  if ('anchor' in request) return fullText.section(request.anchor, request.url);
  if (request.links) fullText.useIndex(request.links);
  return fullText.search(request);
});
