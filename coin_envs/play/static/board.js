// Shows a drawing from the server, and lets the user operate its controls. This file knows no game's rules.

import { markOf } from "./marks.js";
import { byId, capitalised, element, least } from "./page.js";
import { centre, paintDrawing, shape, svg } from "./shapes.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOTION = { duration: 280, easing: "ease-out" };

const onScreen = (node) => centre((node.querySelector(".area") ?? node).getBoundingClientRect());

class Board {
  /** Called with the chosen action, and with the name of what had to be selected first, such as a coin, or else null. */
  onAction = () => {};
  /** Called with a control's warning when the user must confirm it, and with null when there is nothing to confirm. */
  onWarning = () => {};

  #canvas;
  #buttons;
  #layer = byId("spots");
  #advised = null;
  #pieces = new Map();
  #controls = [];
  #offered = [];
  #selected = null;
  #confirming = null;
  #cancel = null;
  #lastPoint = [0, 0];

  constructor(canvas, buttons) {
    [this.#canvas, this.#buttons] = [canvas, buttons];
    canvas.addEventListener("click", (event) => event.target.closest(".spot") || this.#select(null));
    for (const part of [canvas, buttons]) part.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show(drawing) {
    paintDrawing(this.#canvas, drawing);
    const before = this.#pieces;
    this.#pieces = new Map(drawing.shapes.filter(({ kind }) => kind === "piece").map((piece) => [piece.key, piece]));
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.#animate(before);
    this.offer(drawing.controls);
  }

  offer(controls) {
    this.#controls = controls;
    this.mark({});
    this.#select(null);
  }

  /** Point out the actions `advised` and `played` until the picture changes. Either may be left out. */
  mark({ advised = null, played = null }, controls = this.#controls) {
    this.#advised = advised;
    byId("advice-marks").replaceChildren(markOf(controls, played, "played"), markOf(controls, advised, "advised"));
    this.#markButton();
  }

  #markButton() {
    for (const button of this.#buttons.children) button.classList.toggle("advised", button.value === String(this.#advised));
  }

  /** Make a selection, if one of the controls offers it. */
  reselect(name) {
    if (name !== null && this.#controls.some(({ selects }) => selects === name)) this.#select(name);
  }

  get isConfirming() {
    return this.#confirming !== null;
  }

  /** Take an action as if its control had been clicked, which includes asking to confirm its warning. */
  choose(action) {
    const control = this.#controls.find((each) => each.action === action);
    if (control?.warning) this.#select(control.after, control);
    else this.onAction(action, control?.after ?? null);
  }

  /** Move the keyboard focus to the control nearest the last one used, or to Cancel if a warning is showing. */
  focus() {
    const wanted = this.#offered.filter(({ control }) => control.area && control.after === this.#selected);
    const distance = ({ control }) => Math.hypot(...centre(control.area).map((at, axis) => at - this.#lastPoint[axis]));
    const nearest = this.#confirming ? this.#cancel : least(wanted, distance)?.node;
    (nearest ?? this.#buttons.firstElementChild)?.focus({ preventScroll: true });
  }

  letGo() {
    // Cancel a pending confirmation or, if there is none, the selection.
    if (this.#selected === null && this.#confirming === null) return;
    this.#select(this.#confirming ? this.#selected : null);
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

  #select(name, confirming = null) {
    [this.#selected, this.#confirming] = [name, confirming];
    const following = this.#controls.filter(({ after }) => after !== null && after === name);
    const taken = new Set(following.filter(({ area }) => area).map(({ area }) => String(centre(area))));
    const opening = this.#controls.filter(({ after, area }) => after === null && !(area && taken.has(String(centre(area)))));
    const [spots, buttons] = [true, false].map((hasArea) =>
      [...opening, ...following]
        .filter(({ area }) => Boolean(area) === hasArea)
        .map((control) => ({ control, node: hasArea ? this.#spot(control) : this.#button(control) })),
    );
    const marks = buttons.flatMap(({ control }) => control.marks.map(shape));
    this.#layer.replaceChildren(...spots.map(({ node }) => node), svg("g", { class: "marks" }, marks));
    this.#buttons.replaceChildren(...this.#withQuestion(buttons));
    this.#markButton();
    this.#offered = spots;
    this.onWarning(confirming?.warning ?? null);
  }

  /**
   * Return the nodes of the controls' buttons, with those that confirm or cancel a warning. No other button moves. If the
   * warning came from a button, Cancel takes that button's place, so that a second click there is harmless.
   */
  #withQuestion(buttons) {
    const asked = this.#confirming;
    if (asked === null) return buttons.map(({ node }) => node);
    const kind = asked.after === null ? "" : "following";
    const onclick = () => this.onAction(asked.action, asked.after);
    const confirm = element("button", { className: `danger ${kind}`, onclick }, capitalised(asked.label));
    this.#cancel = element("button", { className: kind, onclick: () => this.letGo() }, "Cancel");
    const nodes = buttons.map(({ control, node }) => (control === asked ? this.#cancel : node));
    return nodes.includes(this.#cancel) ? [...nodes, confirm] : [...nodes, confirm, this.#cancel];
  }

  #button(control) {
    const className = control.after === null ? "primary" : "following";
    const onclick = (event) => {
      this.#take(control);
      if (event.detail === 0) this.focus();
    };
    return element("button", { className, onclick, value: control.action ?? "" }, capitalised(control.label));
  }

  #spot(control) {
    const label = capitalised(control.label) + (control.warning ? `. ${control.warning}` : "");
    const attributes = { class: "spot", role: "button", tabindex: 0, "aria-label": label };
    const isChosen = control === this.#confirming || (control.selects !== null && control.selects === this.#selected);
    if (control.selects !== null || control.warning) attributes["aria-pressed"] = isChosen;
    const area = shape(control.area);
    area.classList.add("area");
    const marks = isChosen || control.after === this.#selected ? control.marks.map(shape) : [];
    const node = svg("g", attributes, [svg("title", {}, [label]), area, svg("g", { class: "marks" }, marks)]);
    node.addEventListener("click", () => this.#take(control));
    return node;
  }

  #take(control) {
    if (control.area) this.#lastPoint = centre(control.area);
    if (control.action === null) this.#select(control.selects === this.#selected ? null : control.selects);
    else if (control.warning) this.#select(this.#selected, control === this.#confirming ? null : control);
    else this.onAction(control.action, control.after);
  }

  #onKey(event) {
    const spot = this.#offered.find(({ node }) => node === event.target);
    if (event.key in ARROWS) {
      event.preventDefault();
      event.stopPropagation();
      this.#moveFocus(event.target, ARROWS[event.key]);
    } else if ((event.key === "Enter" || event.key === " ") && (spot || event.repeat)) {
      event.preventDefault();
      if (event.repeat) return;
      this.#take(spot.control);
      this.focus();
    }
  }

  /** Move the focus to the nearest control in a direction, on the board or among the buttons. */
  #moveFocus(from, [right, down]) {
    const [x, y] = onScreen(from);
    const ahead = [...this.#offered.map(({ node }) => node), ...this.#buttons.children].flatMap((node) => {
      const [across, below] = onScreen(node).map((at, axis) => at - [x, y][axis]);
      const [along, aside] = [across * right + below * down, Math.abs(across * down + below * right)];
      // Moving between the board and the buttons costs extra, so it happens only when nothing nearer lies that way.
      const crossing = node.parentNode === from.parentNode ? 0 : innerWidth + innerHeight;
      return along > 1 ? [{ node, cost: along + 3 * aside + 4 * crossing }] : [];
    });
    least(ahead, ({ cost }) => cost)?.node.focus();
  }
}

export const board = new Board(byId("board"), byId("choices"));
