// The review's graph of the winning chance, and the list of the moments that it marks.

import { byId, element, percent } from "./page.js";
import { svg } from "./shapes.js";

const [WIDTH, HEIGHT] = [346, 96];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, WIDTH - 8, 9, HEIGHT - 9];

const MARKERS = {
  costly: (x, y) => ["circle", { cx: x, cy: y, r: 4.5 }],
  swing: (x, y) => ["polygon", { points: `${x - 7},${y} ${x},${y - 7} ${x + 7},${y} ${x},${y + 7}` }],
  revised: (x, y) => ["rect", { x: x - 6.5, y: y - 6.5, width: 13, height: 13 }],
};

const points = (share) => Math.round(100 * Math.abs(share));
const signed = (share) => `${points(share) === 0 ? "" : share < 0 ? "−" : "+"}${points(share)}`;
const total = (values) => values.reduce((sum, value) => sum + value, 0);

export const costInWords = ({ cost }) => (points(cost) ? `, at a cost of ${points(cost)} point${points(cost) > 1 ? "s" : ""}` : "");

/**
 * List the costly decisions, revisions and swings of luck that the analysis has flagged. A revision or a swing is drawn
 * at the next point of the line, so it is left out until the line has that point.
 */
function moments(line) {
  return line.flatMap((point, index) => {
    const found = [];
    if (point.is_costly) {
      found.push({ kind: "costly", at: point, change: -point.cost, words: `Chose “${point.played}” over “${point.choice}”` });
    }
    if (point.is_revised && line[index + 1]) {
      const words = `The adviser revised its estimate after “${point.played}”`;
      found.push({ kind: "revised", at: line[index + 1], change: point.revision, words });
    }
    if (point.is_swing && line[index + 1]) {
      const cause = point.is_answered ? "Luck and the reply to" : `${point.luck < 0 ? "Bad" : "Good"} luck with`;
      const words = `${cause} “${point.played}”`;
      found.push({ kind: "swing", at: line[index + 1], change: point.luck, words });
    }
    return found;
  });
}

function draw(line, marked, steps, current) {
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / Math.max(steps, 1);
  const y = (chance) => BOTTOM + (TOP - BOTTOM) * chance;
  const grid = [0, 0.5, 1].flatMap((chance) => [
    svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(chance), y2: y(chance) }),
    svg("text", { x: LEFT - 5, y: y(chance) + 4 }, [percent(chance)]),
  ]);
  const markers = marked.map(({ kind, at, words }) => {
    const [tag, place] = MARKERS[kind](x(at.step), y(at.chance));
    return svg(tag, { class: kind, ...place }, [svg("title", {}, [words])]);
  });
  markers.sort((one, other) => other.tagName.localeCompare(one.tagName)); // Squares lie under diamonds, and circles on top.
  byId("graph").replaceChildren(
    ...grid,
    svg("line", { class: "now", x1: x(current), x2: x(current), y1: 0, y2: HEIGHT }),
    svg("polyline", { points: line.map(({ step, chance }) => `${x(step)},${y(chance)}`).join(" ") }),
    ...markers,
  );
}

/** Explain the change from the line's first point to its last, in whole percentage points that add up exactly. */
function account(line) {
  if (line.length < 2) return "There is no change to explain.";
  const rounded = (share) => Math.round(100 * share) / 100;
  const sum = (part) => rounded(total(line.slice(0, -1).map((point) => point[part])));
  const first = rounded(line[0].chance);
  const last = rounded(line.at(-1).chance);
  // The revisions are computed as the remainder, so that the three rounded parts add up to the rounded change.
  const revisions = last - first + sum("cost") - sum("luck");
  const parts = `decisions ${signed(-sum("cost"))}, luck and replies ${signed(sum("luck"))}`;
  return `From ${percent(first)} to ${percent(last)}: ${parts}, the adviser's revisions ${signed(revisions)}.`;
}

let listed = "";

/** Show an analysis up to the step `reach`, or clear it if it is null. Clicking a point calls `go` with its step. */
export function showAnalysis(analysis, current, reach, go) {
  const { points: judged = [], steps = 0, score = null, decisions, is_done: isDone } = analysis ?? {};
  const end = isDone && score !== null ? [{ step: steps, chance: score }] : [];
  const line = [...judged, ...end].filter(({ step }) => step <= reach);
  const marked = moments(line);
  draw(line, marked, steps, current);
  byId("graph").onclick = ({ clientX }) => {
    const { left, width } = byId("graph").getBoundingClientRect();
    const step = (steps * (((clientX - left) * WIDTH) / width - LEFT)) / (RIGHT - LEFT);
    const distance = (point) => Math.abs(point.step - step);
    if (line.length) go(line.toSorted((one, other) => distance(one) - distance(other))[0].step);
  };
  byId("verdict").textContent = isDone
    ? account(line)
    : `Judging the decisions${analysis ? `: ${judged.length} of ${decisions}` : ""}…`;
  byId("analysis").ariaBusy = String(!isDone);

  // The list is rebuilt only when it changes, so that its buttons keep the focus. It stays empty until the analysis is
  // done, so that no button moves under the pointer.
  const rows = isDone ? marked : [];
  if (listed === (listed = JSON.stringify(rows))) return;
  byId("moments").replaceChildren(
    ...rows.map(({ kind, at, change, words }) => {
      const parts = [element("i", { className: kind }), element("span", {}, words), element("b", {}, signed(change))];
      return element("button", { className: "bar", onclick: () => go(at.step) }, ...parts);
    }),
  );
}
