import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import { queryClient } from './lib/queries';
import { startRouter } from './router';
import { signInFromLink } from './session';
import { App } from './shell/app';
import { applyTheme } from './shell/theme';

applyTheme();
// This runs before the router, so that the router never sees a link's token.
addEventListener('hashchange', signInFromLink);
signInFromLink();
startRouter();
render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
  document.getElementById('app') as HTMLElement,
);
