import { answerRequests } from '../thread';
import { type Download, readText } from '../web/download';
import { parseIndex } from './index-parser';

answerRequests((download: Download) => parseIndex(readText(download), download.url));
