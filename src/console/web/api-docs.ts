// The page at /api/docs. Swagger UI asks for a key only once it has the document, which may need one.
import 'swagger-ui-dist/swagger-ui.css';
import SwaggerUI from 'swagger-ui-dist/swagger-ui-es-bundle.js';

const root = new URL('..', import.meta.url).href;
const form = document.forms[0] as HTMLFormElement;

function askForKey({ message }: Error): void {
  form.hidden = false;
  form.querySelector('p')?.replaceChildren(message);
}

async function show(key?: string): Promise<void> {
  const response = await fetch(`${root}openapi.json`, {
    headers: key ? { Authorization: `Bearer ${key}` } : {},
  });
  const body = (await response.json()) as { error?: string };
  if (!response.ok) throw new Error(body.error);
  form.hidden = true;
  const ui = SwaggerUI({
    domNode: document.querySelector('main'),
    // A proxy may serve the admin port under any path.
    spec: { ...body, servers: [{ url: root.slice(0, -1) }] },
    onComplete: () => key && ui.preauthorizeApiKey('key', key),
  });
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  show(form.querySelector('input')?.value.trim()).catch(askForKey);
});
show().catch(askForKey);
