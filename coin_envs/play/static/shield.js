// A click can replace what lies under the pointer. For a moment after it, a small invisible shield covers that
// point, so that the second half of a double click or tap never reaches a control that it was not aimed at.

import { byId } from "./page.js";

const DOUBLE_CLICK_MS = 500;

const shield = byId("shield");
let timer = null;

function onClick(event) {
  const isFromPointer = event.detail > 0;
  if (!isFromPointer || event.target.closest("[data-repeats]")) return;
  if (event.detail > 1) {
    // The system's double click can be slower than ours.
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
shield.addEventListener("mousedown", (event) => event.preventDefault()); // Or it would take the focus away
