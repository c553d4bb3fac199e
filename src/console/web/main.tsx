import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import { queryClient } from './lib/queries';
import { startRouter } from './router';
import { App } from './shell/app';
import { signInFromLink } from './shell/session';
import { applyTheme } from './shell/theme';

applyTheme();
// Before the router, so that a link's token is gone from the address when that first looks.
addEventListener('hashchange', signInFromLink);
signInFromLink();
startRouter();
render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
  document.getElementById('app') as HTMLElement,
);
