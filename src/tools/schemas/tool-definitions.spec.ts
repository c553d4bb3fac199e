import { contentDefinitions } from './tool-definitions';

const none = { resources: [], resourceTemplates: [], prompts: [] };
const resource = { uri: 'note://a', name: 'a' };

it('keeps what is declared, and leaves out empty lists', () => {
  expect(contentDefinitions({ ...none, resources: [resource] })).toEqual({ resources: [resource] });
});

it.each([
  [{ resources: [resource, resource] }, 'The resource "note://a" is declared twice.'],
  [{ resources: [{ uri: 'note://a' }] }, 'is not declared properly: name'],
  [{ prompts: [null] }, 'The prompt null is not declared properly'],
  [{ prompts: [{ name: 'a\nb' }] }, 'printable characters'],
  [{ resourceTemplates: [{ name: 'a', uriTemplate: 'note://{a' }] }, '"note://{a" is not valid'],
])('refuses %j', (listed, message) => {
  expect(() => contentDefinitions({ ...none, ...listed })).toThrow(message);
});
