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

/**
 * Make a button for each of a hint's moves. The board marks the move whose button has the pointer or the focus, or else
 * the one last tapped, or else the first. A finger can't hover, so its first tap on a button only marks that move.
 */
function moveButtons(moves, board) {
  let tapped = null;
  let isMouse = true;
  const show = (index) => {
    buttons.forEach((button, at) => (button.ariaCurrent = at === index));
    board.mark({ advised: moves[index]?.action });
  };
  const rest = () => show(buttons.includes(document.activeElement) ? buttons.indexOf(document.activeElement) : (tapped ?? 0));
  const buttons = moves.map(({ action, label, chance }, index) =>
    bar("button", chance, figures(capitalised(label), `${percent(chance)} of the time`), {
      title: "Play this",
      onpointerenter: () => show(index),
      onpointerleave: rest,
      onfocus: rest,
      onblur: rest,
      onpointerdown: ({ pointerType }) => (isMouse = pointerType === "mouse"),
      onclick: ({ detail }) => {
        if (isMouse || detail === 0 || tapped === index) return board.choose(action);
        tapped = index;
        show(index);
        byId("meaning").textContent = "Tap it again to play it.";
      },
    }),
  );
  rest();
  return buttons;
}

export function showHint({ actions, shown, value, odds, read_odds: readOdds }, board) {
  const moves = moveButtons(actions.slice(0, shown), board);
  const rest = actions.slice(shown);
  const restShare = percent(rest.reduce((sum, { chance }) => sum + chance, 0));
  const others = rest.length ? ` ${rest.length > 1 ? `${rest.length} others share` : "One other has"} ${restShare}.` : "";
  const meaning = shown
    ? `How often it would choose each move, not how often the move works.${others}`
    : `It has no favourite among ${actions.length} moves.`;
  const rows = [element("div", { className: "moves" }, ...moves), element("p", { id: "meaning", className: "note" }, meaning)];
  if (value !== null) {
    const score = (value + 1) / 2;
    const title = "A win counts 100%, a game with no winner 50%, and a loss 0%.";
    rows.push(bar("div", score, figures("Your expected score, as it sees it", percent(score)), { title }));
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
