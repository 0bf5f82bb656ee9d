// Draws the mark that points out an action on the board, for hints and reviews. The controls say where each action is.

import { centre, shape, svg } from "./shapes.js";

const RING_WIDTH = 5;
const ROUND_RING_GAP = 8; // A round area is filled by its piece, so its ring lies this far outside it.

/** Draw a ring around an area. Its pale inner rim keeps it visible on any background. */
function ring({ x, y, width, height, radius }) {
  const gap = radius >= width / 2 ? ROUND_RING_GAP : 0;
  const box = { kind: "box", x: x - gap, y: y - gap, width: width + 2 * gap, height: height + 2 * gap, radius: Math.max(radius + gap, 8) };
  const rim = shape({ ...box, outline: RING_WIDTH + 2 });
  rim.classList.add("rim");
  return [rim, shape({ ...box, outline: RING_WIDTH })];
}

/** Draw an arrow from one area's centre to another's. It stays clear of the middle of any piece there. */
function arrow(from, to) {
  const [[x, y], [endX, endY]] = [from, to].map(centre);
  const tail = 0.3 * from.width;
  const tip = Math.hypot(endX - x, endY - y) - 0.22 * to.width;
  const neck = tip - 20;
  const points = [[tail, 4], [neck, 4], [neck, 12], [tip, 0], [neck, -12], [neck, -4], [tail, -4]].join(" ");
  return svg("polygon", { points, transform: `translate(${x} ${y}) rotate(${(Math.atan2(endY - y, endX - x) * 180) / Math.PI})` });
}

/**
 * Draw a ring where an action is played, with an arrow from what must be selected first. An action that is played by a
 * button shows that button's own shapes instead. The class `kind`, "advised" or "played", gives the colour.
 */
export function markOf(controls, action, kind) {
  const own = controls.filter((control) => control.action !== null && control.action === action);
  const parts = own.flatMap(({ area, marks, after }) => {
    const start = controls.find(({ selects }) => selects !== null && selects === after)?.area;
    if (!area) return [...(start ? ring(start) : []), ...marks.map(shape)];
    // An action that can be clicked in two orders has no direction.
    return [...ring(area), ...(start && own.length === 1 ? [arrow(start, area)] : [])];
  });
  return svg("g", { class: kind }, parts);
}
