import { answerRequests } from '../thread';
import { sectionAtFragment } from './fragment';

answerRequests(({ text, url, fragment }: { text: string; url: string; fragment: string }) =>
  sectionAtFragment(text, url, fragment),
);
