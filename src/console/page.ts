const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');
// With no policy allowed, the browser refuses every attempt to turn a string into markup.
const NO_MARKUP = "require-trusted-types-for 'script'; trusted-types 'none'";

export const PAGE_HEADERS = {
  'Content-Security-Policy': `${CONTENT_SECURITY_POLICY}; ${NO_MARKUP}`,
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'X-Frame-Options': 'DENY',
  'Cache-Control': 'no-cache',
};

/** Its URLs are relative, so a proxy may serve it under any path. */
export const PAGE = `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <title>MCP Box</title>
    <link rel="icon" href="assets/icon.svg">
    <link rel="stylesheet" href="assets/style.css">
    <script type="module" src="assets/main.js"></script>
  </head>
  <body>
    <noscript>The console needs JavaScript.</noscript>
    <div id="app"></div>
  </body>
</html>
`;

/** Swagger UI renders Markdown to markup. */
export const API_DOCS_HEADERS = {
  ...PAGE_HEADERS,
  'Content-Security-Policy': CONTENT_SECURITY_POLICY,
};

/** `root` leads from the page's URL to the console's. */
export const apiDocsPage = (root: string): string => `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>MCP Box API</title>
    <link rel="icon" href="${root}/assets/icon.svg">
    <link rel="stylesheet" href="${root}/assets/api-docs.css">
    <script type="module" src="${root}/assets/api-docs.js"></script>
  </head>
  <body class="swagger-ui">
    <form class="wrapper" hidden>
      <h2>MCP Box API</h2>
      <p role="alert"></p>
      <label>Key <input type="password" required></label>
      <button class="btn">Show the API</button>
    </form>
    <main></main>
  </body>
</html>
`;
