// Shows a drawing and offers its controls. It knows no game's rules.

import { capitalised, element } from "./page.js";
import { paintDrawing, shape, svg } from "./shapes.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOTION = { duration: 280, easing: "ease-out" };

const centre = ({ x, y, width, height }) => [x + width / 2, y + height / 2];
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);

export class Board {
  #canvas;
  #buttons;
  #onAction;
  #layer = svg("g");
  #pieces = new Map();
  #controls = [];
  #spots = [];
  #selected = null;
  #lastPoint = [0, 0];

  constructor(canvas, buttons, onAction) {
    [this.#canvas, this.#buttons, this.#onAction] = [canvas, buttons, onAction];
    canvas.addEventListener("click", (event) => event.target.closest(".spot") || this.#select(null));
    buttons.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
    canvas.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show(drawing) {
    paintDrawing(this.#canvas, drawing);
    this.#canvas.append(this.#layer);
    const before = this.#pieces;
    this.#pieces = new Map(drawing.shapes.filter(({ kind }) => kind === "piece").map((piece) => [piece.key, piece]));
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.#animate(before);
    this.offer(drawing.controls);
  }

  offer(controls) {
    this.#controls = controls;
    this.#select(null);
  }

  /** Give the keyboard to the choice nearest to the last one made. */
  focus() {
    const wanted = this.#spots.filter(({ control }) => control.after === this.#selected);
    const [x, y] = this.#lastPoint;
    const nearest = least(wanted, ({ point }) => Math.hypot(point[0] - x, point[1] - y));
    (nearest?.node ?? this.#buttons.firstElementChild)?.focus({ preventScroll: true });
  }

  letGo() {
    if (this.#selected === null) return;
    this.#select(null);
    this.focus();
  }

  #animate(before) {
    for (const node of this.#canvas.querySelectorAll("[data-piece]")) {
      const [now, was] = [this.#pieces, before].map((pieces) => pieces.get(node.dataset.piece));
      if (!was) node.animate({ transform: ["scale(0.4) rotate(-40deg)", "none"], opacity: [0, 1] }, MOTION);
      else if (was.x !== now.x || was.y !== now.y) {
        node.animate({ transform: [`translate(${was.x - now.x}px, ${was.y - now.y}px)`, "none"] }, MOTION);
      }
    }
  }

  #select(name) {
    this.#selected = name;
    const following = this.#controls.filter(({ after }) => after !== null && after === name);
    const taken = new Set(following.filter(({ area }) => area).map(({ area }) => String(centre(area))));
    const opening = this.#controls.filter(({ after, area }) => after === null && !(area && taken.has(String(centre(area)))));
    const offered = [...opening, ...following];
    this.#spots = offered.filter(({ area }) => area).map((control) => this.#spot(control));
    this.#layer.replaceChildren(...this.#spots.map(({ node }) => node));
    this.#buttons.replaceChildren(
      ...offered
        .filter(({ area }) => !area)
        .map((control) => {
          const onclick = (event) => this.#take(control, event);
          return element("button", { className: "primary", onclick }, capitalised(control.label));
        }),
    );
  }

  #spot(control) {
    const attributes = { class: "spot", role: "button", tabindex: 0, "aria-label": capitalised(control.label) };
    if (control.selects !== null) attributes["aria-pressed"] = control.selects === this.#selected;
    const area = shape(control.area);
    area.classList.add("area");
    const marks = control.after === this.#selected ? control.marks.map(shape) : [];
    const node = svg("g", attributes, [svg("title", {}, [attributes["aria-label"]]), area, ...marks]);
    node.addEventListener("click", (event) => this.#take(control, event));
    return { control, node, point: centre(control.area) };
  }

  #take(control, event) {
    if (event.detail > 1) return; // The second half of a double click is not a second choice
    if (control.area) this.#lastPoint = centre(control.area);
    if (control.action !== null) this.#onAction(control.action);
    else this.#select(control.selects === this.#selected ? null : control.selects);
  }

  #onKey(event) {
    const from = this.#spots.find(({ node }) => node === event.target);
    if (!from) return;
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      if (event.repeat) return;
      this.#take(from.control, event);
      this.focus();
    } else if (event.key in ARROWS) {
      event.preventDefault();
      const [right, down] = ARROWS[event.key];
      const along = ({ point }) => (point[0] - from.point[0]) * right + (point[1] - from.point[1]) * down;
      const aside = ({ point }) => Math.abs((point[0] - from.point[0]) * down + (point[1] - from.point[1]) * right);
      const ahead = this.#spots.filter((spot) => along(spot) > 1);
      least(ahead, (spot) => along(spot) + 3 * aside(spot))?.node.focus();
    }
  }
}
