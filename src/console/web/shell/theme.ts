const STORED_THEME = 'mcp-box:theme';

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(STORED_THEME) ?? '';
}

/** Switching back to the system's theme means following it again. */
export function switchTheme(): void {
  const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  if (localStorage.getItem(STORED_THEME) === other) localStorage.removeItem(STORED_THEME);
  else localStorage.setItem(STORED_THEME, other);
  applyTheme();
}
