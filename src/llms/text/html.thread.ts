import { answerRequests } from '../thread';
import { type Download, readText } from '../web/download';
import { htmlToMarkdown } from './html-to-markdown';

answerRequests((download: Download) => htmlToMarkdown(readText(download), download.url));
