import { htmlToMarkdown } from '../text/html-to-markdown';
import { answerRequests } from '../thread';
import { type Download, readText } from './download-cache';

answerRequests((download: Download) => htmlToMarkdown(readText(download), download.url));
