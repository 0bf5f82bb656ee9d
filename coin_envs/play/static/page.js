// Helpers that every part of the page shares. Text is always inserted as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export function fillSelect(select, names, chosen) {
  select.replaceChildren(...names.map((name) => element("option", { value: name, selected: name === chosen }, name)));
}

/** Whether the latest input came from the keyboard. If it did, the page moves the focus as the game goes on. */
export let usesKeys = false;
addEventListener("pointerdown", () => (usesKeys = false), true);
addEventListener("keydown", () => (usesKeys = true), true);

export const currentScreen = () => document.body.dataset.screen;

let visits = 0;

/** Begin a change of screen. The returned function tells whether this is still the latest such change. */
export function visit() {
  const number = ++visits;
  return () => number === visits;
}

/** Show the elements whose `data-screens` attribute includes `name`, which is lobby, play or review. */
export function showScreen(name, title) {
  document.title = byId("title").textContent = title;
  if (name === currentScreen()) return;
  document.body.dataset.screen = name;
  for (const node of document.querySelectorAll("[data-screens]")) {
    node.hidden = !node.dataset.screens.split(" ").includes(name);
  }
  document.querySelector(`[data-holds-pace="${name}"]`)?.append(byId("pace"));
  scrollTo(0, 0);
}

export function showRules({ title, rules }) {
  byId("rules-title").textContent = title;
  byId("rules-text").replaceChildren(...rules.map((rule) => element("li", {}, rule)));
}
