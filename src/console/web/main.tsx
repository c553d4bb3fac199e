import { render } from 'preact';
import { startRouter } from './router';
import { App } from './shell/app';
import { signInFromLink } from './shell/session';
import { applyTheme } from './shell/theme';

applyTheme();
// Before the router, so that a link's token is gone from the address when that first looks.
addEventListener('hashchange', signInFromLink);
signInFromLink();
startRouter();
render(<App />, document.getElementById('app') as HTMLElement);
