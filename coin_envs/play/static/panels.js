// The cards beside the board: the log, the match and the hint.

import { byId, capitalised, element, percent } from "./page.js";

const PIPS = { win: ["✓", "won"], loss: ["✕", "lost"], unfinished: ["½", "no winner"] };

const log = byId("log");
const scrollToLatest = () => (log.scrollTop = log.scrollHeight);
new ResizeObserver(scrollToLatest).observe(log);

export function showLog(entries) {
  // Unchanged lines are left in place, so that a screen reader announces only the new ones.
  const same = [...log.children].findIndex((line, index) => line.textContent !== entries[index]?.text);
  while (same >= 0 && log.children.length > same) log.lastChild.remove();
  for (const { type, own, text } of entries.slice(log.children.length)) {
    const line = element("li", { className: own === null ? "" : own ? "near" : "far" }, text);
    line.dataset.type = type;
    log.append(line);
  }
  scrollToLatest();
}

/** Show the match's score. Each finished game gets a button that calls `review` with the game's number. */
export function showMatch({ best_of: games, outcomes, points }, review) {
  byId("points").textContent = points.join(" – ");
  const pips = Array.from({ length: games }, (_, index) => {
    if (index >= outcomes.length) return element("span", { className: "pip", title: "To play" });
    const [sign, words] = PIPS[outcomes[index]];
    const title = `Review game ${index + 1} (${words})`;
    const properties = { className: `pip ${outcomes[index]}`, title, ariaLabel: title, onclick: () => review(index) };
    return element("button", properties, sign);
  });
  byId("pips").replaceChildren(element("small", {}, `Best of ${games}${outcomes.length ? " · review" : ""}`), ...pips);
}

function bar(tag, share, parts, properties = {}) {
  const row = element(tag, { className: "bar", ...properties }, ...parts);
  row.style.setProperty("--share", `${100 * share}%`);
  return row;
}

const figures = (label, figure) => [element("span", {}, label), element("b", {}, figure)];

export function showHint({ actions, marked, value, odds, read_odds: readOdds }, choose) {
  const moves = actions.slice(0, marked).map(({ action, label, chance }, index) => {
    const rank = element("i", { className: "rank" }, index + 1);
    const parts = [rank, ...figures(capitalised(label), `${percent(chance)} of the time`)];
    return bar("button", chance, parts, { onclick: () => choose(action), title: "Play this" });
  });
  const rest = actions.slice(marked);
  const restShare = percent(rest.reduce((sum, { chance }) => sum + chance, 0));
  const others = rest.length ? ` ${rest.length > 1 ? `${rest.length} others share` : "One other has"} ${restShare}.` : "";
  const meaning = marked
    ? `How often it would choose each move, not how often the move works.${others}`
    : `It has no favourite among ${actions.length} moves.`;
  const rows = [element("div", { className: "moves" }, ...moves), element("p", { className: "note" }, meaning)];
  if (value !== null) {
    const signed = `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
    const title = `Value ${signed}, from −1 (a sure loss) to +1 (a sure win). A game with no winner counts half.`;
    rows.push(bar("div", (value + 1) / 2, figures("Your chance to win, as it sees it", percent((value + 1) / 2)), { title }));
  }
  for (const [title, chances] of Object.entries(odds)) {
    const read = readOdds[title];
    const bars = Object.entries(chances).map(([label, chance]) => {
      const second = read ? [element("b", { className: "read" }, percent(read[label]))] : [];
      return bar("div", chance, [...figures(label, percent(chance)), ...second]);
    });
    const legend = read ? [" · ", element("span", { className: "read" }, "after reading the opponent")] : [];
    rows.push(element("h3", {}, title, ...legend), element("div", { className: "odds" }, ...bars));
  }
  byId("advice").replaceChildren(...rows);
}
