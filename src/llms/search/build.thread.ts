import { answerRequests } from '../thread';
import { buildIndexFile } from './build';

answerRequests(buildIndexFile);
