// Prints `N passed, N failed` from Jest's JSON report. Fails unless every test ran and passed.
// Plain JavaScript, because it must also work when the npm packages could not be installed.
import { existsSync, readFileSync } from 'node:fs';

const [reportPath] = process.argv.slice(2);
const suites = existsSync(reportPath)
  ? JSON.parse(readFileSync(reportPath, 'utf8')).testResults
  : [];

const tests = suites.flatMap((suite) => suite.assertionResults);
const hasFailed = ({ status }) => status === 'failed';
const passed = tests.filter(({ status }) => status === 'passed');
const skipped = tests.filter(({ status }) => status !== 'passed' && status !== 'failed');
// A file that cannot be loaded, or whose clean-up throws, has no failed test to show for it.
const broken = suites.filter(
  (suite) => hasFailed(suite) && !suite.assertionResults.some(hasFailed),
);
const failures = tests.filter(hasFailed).length + broken.length;

if (tests.length === 0) console.log('No test ran.');
for (const { fullName } of skipped) console.log(`Skipped, which fails the run: ${fullName}`);
const skips = skipped.length > 0 ? `, ${skipped.length} skipped` : '';
console.log(`${passed.length} passed, ${failures} failed${skips}`);
process.exitCode = passed.length > 0 && failures === 0 && skipped.length === 0 ? 0 : 1;
