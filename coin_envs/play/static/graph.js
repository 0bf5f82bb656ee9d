// The review's graph of the expected score, and the list of the moments that it marks.

import { byId, element, least, percent } from "./page.js";
import { svg } from "./shapes.js";

const [WIDTH, HEIGHT] = [346, 96];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, WIDTH - 8, 9, HEIGHT - 9];

const MARKERS = {
  costly: (x, y) => ["circle", { cx: x, cy: y, r: 4.5 }],
  swing: (x, y) => ["polygon", { points: `${x - 7},${y} ${x},${y - 7} ${x + 7},${y} ${x},${y + 7}` }],
  revised: (x, y) => ["rect", { x: x - 6.5, y: y - 6.5, width: 13, height: 13 }],
};

// A click this near a marker's centre is on it. The dots lie over the other markers, so they are tried first.
const HIT_RADII = { costly: 6, swing: 9, revised: 9 };

const points = (share) => Math.round(100 * Math.abs(share));
const signed = (share) => `${points(share) === 0 ? "" : share < 0 ? "−" : "+"}${points(share)}`;
const total = (values) => values.reduce((sum, value) => sum + value, 0);

export const costInWords = ({ cost }) => (points(cost) ? `, at a cost of ${points(cost)} point${points(cost) > 1 ? "s" : ""}` : "");

/**
 * Return the points of the line up to the step `reach`. A last point follows the decisions: the game's result, or else
 * the expected score just after the last decision, before any luck.
 */
function lineOf({ points: judged, steps, score, is_done: isDone }, reach) {
  const line = judged.filter(({ step }) => step <= reach);
  if (isDone && score !== null && steps <= reach) return [...line, { step: steps, expected: score }];
  if (!line.length) return [];
  const last = { ...line.pop(), luck: 0, is_swing: false };
  return [...line, last, { step: last.step + 1, expected: last.expected - last.cost + last.revision }];
}

/** List the costly decisions, revisions and swings of luck that the analysis has flagged, each at a point of the line. */
function moments(line) {
  return line.slice(0, -1).flatMap((point, index) => {
    const [played, advised] = [point.played, point.advised].map(({ label }) => `“${label}”`);
    const next = line[index + 1];
    const cause = point.is_answered ? "Luck and the reply to" : `${point.luck < 0 ? "Bad" : "Good"} luck with`;
    return [
      point.is_costly && { kind: "costly", at: point, change: -point.cost, words: `Chose ${played} over ${advised}` },
      point.is_revised && { kind: "revised", at: next, change: point.revision, words: `The adviser revised its estimate after ${played}` },
      point.is_swing && { kind: "swing", at: next, change: point.luck, words: `${cause} ${played}` },
    ].filter(Boolean);
  });
}

/** Draw the graph. A click calls `go` with the step of the marker under it, or else of the nearest point. */
function draw(line, marked, steps, current, go) {
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / Math.max(steps, 1);
  const y = (score) => BOTTOM + (TOP - BOTTOM) * score;
  const grid = [0, 0.5, 1].flatMap((score) => [
    svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(score), y2: y(score) }),
    svg("text", { x: LEFT - 5, y: y(score) + 4 }, [percent(score)]),
  ]);
  const markers = marked.map(({ kind, at, words }) => {
    const [tag, place] = MARKERS[kind](x(at.step), y(at.expected));
    return svg(tag, { class: kind, ...place }, [svg("title", {}, [words])]);
  });
  markers.sort((one, other) => other.tagName.localeCompare(one.tagName)); // Squares lie under diamonds, and circles on top.
  byId("graph").replaceChildren(
    ...grid,
    svg("line", { class: "now", x1: x(current), x2: x(current), y1: 0, y2: HEIGHT }),
    svg("polyline", { points: line.map(({ step, expected }) => `${x(step)},${y(expected)}`).join(" ") }),
    ...markers,
  );
  byId("graph").onclick = ({ clientX, clientY }) => {
    const click = new DOMPoint(clientX, clientY).matrixTransform(byId("graph").getScreenCTM().inverse());
    const distance = ({ at }) => Math.hypot(x(at.step) - click.x, y(at.expected) - click.y);
    const hits = marked.filter((moment) => distance(moment) <= HIT_RADII[moment.kind]);
    const dots = hits.filter(({ kind }) => kind === "costly");
    const point = least(dots.length ? dots : hits, distance)?.at ?? least(line, ({ step }) => Math.abs(x(step) - click.x));
    if (point) go(point.step);
  };
}

/** Explain the change from the line's first point to its last, in whole percentage points that add up exactly. */
function account(line) {
  if (line.length < 2) return "There is no change to explain.";
  const rounded = (share) => Math.round(100 * share) / 100;
  const sum = (part) => rounded(total(line.slice(0, -1).map((point) => point[part])));
  const first = rounded(line[0].expected);
  const last = rounded(line.at(-1).expected);
  // The revisions are computed as the remainder, so that the three rounded parts add up to the rounded change.
  const revisions = last - first + sum("cost") - sum("luck");
  const parts = `decisions ${signed(-sum("cost"))}, luck and replies ${signed(sum("luck"))}`;
  return `From ${percent(first)} to ${percent(last)}: ${parts}, the adviser's revisions ${signed(revisions)}.`;
}

let listed = "";

/** Show an analysis up to the step `reach`, or clear it if it is null. Clicking a point calls `go` with its step. */
export function showAnalysis(analysis, current, reach, go) {
  const { points: judged, steps = 0, decisions, is_done: isDone } = analysis ?? {};
  const line = analysis ? lineOf(analysis, reach) : [];
  const marked = moments(line);
  draw(line, marked, steps, current, go);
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
