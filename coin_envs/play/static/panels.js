// The cards beside the board.

import { byId, capitalised, element } from "./page.js";

const HINTS_SHOWN = 5;
const HINTS_BESIDE_ODDS = 3;
const PIPS = { win: "✓", loss: "✕", unfinished: "½" };

const percent = (chance) => (chance > 0 && chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`);

const log = byId("log");
const scrollToLatest = () => (log.scrollTop = log.scrollHeight);
new ResizeObserver(scrollToLatest).observe(log);

export function showLog(entries) {
  // Lines that stay are left alone, so that a screen reader hears only the new ones.
  const same = [...log.children].findIndex((line, index) => line.textContent !== entries[index]?.text);
  while (same >= 0 && log.children.length > same) log.lastChild.remove();
  for (const { type, own, text } of entries.slice(log.children.length)) {
    const line = element("li", { className: own === null ? "" : own ? "near" : "far" }, text);
    line.dataset.type = type;
    log.append(line);
  }
  scrollToLatest();
}

export function showMatch({ best_of: games, outcomes, points }) {
  byId("points").textContent = points.join(" – ");
  const pips = Array.from({ length: games }, (_, index) =>
    element("span", { className: `pip ${outcomes[index] ?? ""}`, title: outcomes[index] ?? "to play" }, PIPS[outcomes[index]] ?? ""),
  );
  byId("pips").replaceChildren(element("small", {}, `Best of ${games}`), ...pips);
}

function bar(tag, label, chance, properties = {}) {
  const parts = [element("span", {}, capitalised(label)), element("b", {}, percent(chance))];
  const row = element(tag, { className: "bar", ...properties }, ...parts);
  row.style.setProperty("--share", `${100 * chance}%`);
  return row;
}

export function showHint({ actions, value, odds }, play) {
  const shown = Object.keys(odds).length ? HINTS_BESIDE_ODDS : HINTS_SHOWN;
  const rows = actions
    .slice(0, shown)
    .map(({ action, label, chance }) => bar("button", label, chance, { onclick: () => play(action), title: "Play this" }));
  if (actions.length > shown) {
    const rest = actions.slice(shown);
    const chance = rest.reduce((sum, entry) => sum + entry.chance, 0);
    rows.push(element("p", { className: "note" }, `${rest.length} more, ${percent(chance)} together.`));
  }
  if (value !== null) {
    const signed = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
    rows.push(element("h3", {}, "Your position"), bar("div", `Value ${signed}, a score of`, (value + 1) / 2));
  }
  for (const [title, chances] of Object.entries(odds)) {
    const bars = Object.entries(chances).map(([label, chance]) => bar("div", label, chance));
    rows.push(element("h3", {}, title), element("div", { className: "odds" }, ...bars));
  }
  byId("advice").replaceChildren(...rows);
}
