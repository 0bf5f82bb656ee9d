// A click can replace the control under the pointer with another. For a moment after each click, a small invisible
// element (the shield) covers that point, so that the second click of a double click or tap can't hit the new control.

import { byId } from "./page.js";

const DOUBLE_CLICK_MS = 500;

const shield = byId("shield");
let timer = null;

function onClick(event) {
  const isFromPointer = event.detail > 0;
  if (!isFromPointer || event.target.closest("[data-repeats]")) return;
  if (event.detail > 1) {
    // The system's double-click time may be longer than the shield lasts, so repeated clicks are dropped here too.
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.closest("button, .spot")) {
    Object.assign(shield.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
    shield.hidden = false;
    clearTimeout(timer);
    timer = setTimeout(() => (shield.hidden = true), DOUBLE_CLICK_MS);
  }
}

addEventListener("click", onClick, true);
shield.addEventListener("mousedown", (event) => event.preventDefault()); // This keeps the shield from taking the focus.
