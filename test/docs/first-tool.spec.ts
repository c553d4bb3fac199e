import { readGuide } from './guide';
import { runGuide } from './run-guide';

it('first-tool.md works as written', () => runGuide(readGuide('first-tool.md')));
