export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

const KEY = "cordon-theme";

export function chosenTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem(KEY)) ?? "system";
}

export function chooseTheme(theme: Theme): Theme {
  localStorage.setItem(KEY, theme);
  applyTheme();
  return theme;
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosenTheme();
}
