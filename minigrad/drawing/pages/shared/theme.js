// Light or dark: as the reader's system is, until they choose the other.

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

function followSystem() {
  root.dataset.theme = system.matches ? "dark" : "light";
}

export function switchTheme() {
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
}

system.addEventListener("change", followSystem);
followSystem();
