import { answerRequests } from '../thread';
import { partAt } from './fragment';

answerRequests(({ text, url, fragment }: { text: string; url: string; fragment: string }) =>
  partAt(text, url, fragment),
);
