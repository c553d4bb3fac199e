import { eventually } from '../../../test/support/eventually';
import { LoadError, SandboxUnavailableError } from '../../sandbox/sandbox.errors';
import { BackgroundImports } from './background-imports';

it("tries again where the fault was the machine's, but not where it was the upload's", async () => {
  const tried: string[] = [];
  const imports = new BackgroundImports(
    async ({ name }) => {
      tried.push(name);
      throw name === 'faulty' ? new LoadError('syntax') : new SandboxUnavailableError('down');
    },
    async () => undefined,
  );
  imports.setWanted(['faulty', 'unlucky'].map((name) => ({ name, code: name })));
  await eventually(() => expect(tried).toEqual(['faulty', 'unlucky', 'unlucky']));
  imports.stop();
  expect(imports.failure('faulty')).toBe('syntax');
});
