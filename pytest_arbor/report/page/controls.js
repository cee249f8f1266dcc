// Keys and the theme, for any page.

function follow(event, targets, choose) {
  if (!(event.key in targets) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (targets[event.key]) choose(targets[event.key]);
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").setAttribute("aria-pressed", dark);
  };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  byId("theme").addEventListener("click", () => use(document.documentElement.dataset.theme !== "dark"));
}
