import { missingCapabilities } from './input-requests';

const form = { method: 'elicitation/create', params: {} } as const;
const url = { method: 'elicitation/create', params: { mode: 'url' } } as const;
const sample = { method: 'sampling/createMessage', params: {} } as const;
const withTools = { method: 'sampling/createMessage', params: { tools: [] } } as const;
const roots = { method: 'roots/list' } as const;

it.each([
  [{ form }, { elicitation: {} }, undefined],
  [{ form }, { elicitation: { url: {} } }, { elicitation: { form: {} } }],
  [{ url }, { elicitation: {} }, { elicitation: { url: {} } }],
  [{ form, url }, { elicitation: { form: {}, url: {} } }, undefined],
  [{ form, url }, {}, { elicitation: { form: {}, url: {} } }],
  [{ sample }, { sampling: {} }, undefined],
  [{ withTools }, { sampling: {} }, { sampling: { tools: {} } }],
  [{ withTools, sample }, undefined, { sampling: { tools: {} } }],
  [{ sample, roots }, { sampling: {} }, { roots: {} }],
  [{}, undefined, undefined],
])('to ask %j of a client with %j, it lacks %j', (requests, declared, missing) => {
  expect(missingCapabilities(requests, declared)).toEqual(missing);
});
