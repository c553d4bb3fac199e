import { nameConflict } from './name-conflict';

const upload = (name: string, declared: object) => ({
  name,
  code: '',
  declaration: { tools: [], pins: [], ...declared },
});
const first = upload('first', {
  tools: [{ name: 'add' }],
  prompts: [{ name: 'review' }],
  resources: [{ uri: 'notes://index' }],
  resourceTemplates: [{ uriTemplate: 'notes://{id}' }],
});

it.each([
  [{ tools: [{ name: 'add' }] }, 'The tool name "add"'],
  [{ prompts: [{ name: 'review' }] }, 'The prompt name "review"'],
  [{ resources: [{ uri: 'notes://index' }] }, 'The resource URI "notes://index"'],
  [{ resourceTemplates: [{ uriTemplate: 'notes://{n}' }] }, 'The resource template "notes://{n}"'],
])('refuses %j', (declared, label) => {
  expect(nameConflict(upload('second', declared), [first])).toContain(
    `${label} is taken by the upload "first".`,
  );
});

it('lets a prompt and a tool share a name', () => {
  const second = upload('second', { tools: [{ name: 'review' }], prompts: [{ name: 'add' }] });
  expect(nameConflict(second, [first])).toBeUndefined();
});
