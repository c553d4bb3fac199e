import { answerRequests } from '../thread';
import { type Download, readText } from '../web/download';
import { type Entry, type Index, parseIndex } from './index-parser';
import { proseEntries } from './prose';

export type IndexWithProse = Index & { readonly prose: readonly Entry[] };

answerRequests((download: Download): IndexWithProse => {
  const text = readText(download);
  const index = parseIndex(text, download.url);
  return { ...index, prose: proseEntries(text, download.url, index.entries) };
});
