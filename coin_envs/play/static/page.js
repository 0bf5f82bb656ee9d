// Helpers that every part of the page shares. Text is always inserted as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

const SHORT_NAME_LENGTH = 22;

function commonStart(one, other) {
  const index = one.findIndex((letter, at) => letter !== other[at]);
  return index < 0 ? one.length : index;
}

/** Shorten long names, such as paths, for a control that has one line. Each keeps the part that tells it from the rest. */
export function shortNames(names) {
  const spelled = names.map((name) => [...name]);
  const short = spelled.map((name) => {
    if (name.length <= SHORT_NAME_LENGTH) return name.join("");
    const shared = spelled.filter((other) => other !== name).map((other) => commonStart(name, other));
    const longest = Math.max(0, ...shared);
    const start = Math.min(longest ? Math.max(longest - SHORT_NAME_LENGTH / 2, 0) : Infinity, name.length - SHORT_NAME_LENGTH);
    const end = start + SHORT_NAME_LENGTH;
    return `${start ? "…" : ""}${name.slice(start, end).join("")}${end < name.length ? "…" : ""}`;
  });
  const isRepeated = (name) => short.indexOf(name) !== short.lastIndexOf(name);
  return short.map((name, index) => (isRepeated(name) ? `${index + 1}: ${name}` : name));
}

export function fillSelect(select, names, chosen) {
  const labels = shortNames(names);
  const option = (name, index) => element("option", { value: name, title: name, selected: name === chosen }, labels[index]);
  select.replaceChildren(...names.map(option));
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
