// Decides which screen is shown. A review has its own URL fragment, so that Back and reloading work.

import { choices, showLobby } from "./lobby.js";
import * as match from "./match.js";
import { byId, currentScreen, visit } from "./page.js";
import * as review from "./review.js";
import { announce, ask, complain, isGone } from "./server.js";
import "./shield.js";
import { keptKey, reclaim } from "./tabs.js";

const SLOW_MS = 700;

let isStarting = false;

function leaveReviewAddress() {
  if (location.hash) history.pushState(null, "", location.pathname);
}

async function toLobby() {
  const isWanted = visit();
  match.skipScenes();
  leaveReviewAddress();
  await showLobby(keptKey() !== null, isWanted).catch((error) => complain(error, () => isWanted() && toLobby()));
}

/** Show the review that the URL names. If it names none, show this tab's match, or else the lobby. */
async function followAddress() {
  const named = new URLSearchParams(location.hash.slice(1));
  if (!named.has("review")) return keptKey() === null ? toLobby() : match.resume();
  const isWanted = visit();
  match.skipScenes();
  byId("back").hidden = keptKey() === null;
  try {
    await review.showReview(named, isWanted);
  } catch (error) {
    complain(error, () => isWanted() && followAddress());
    if (isWanted() && isGone(error)) await toLobby();
  }
}

/** Send a request that opens a review, and then show that review. */
async function toReview(request, options = "") {
  try {
    const { key } = await request();
    history.pushState(null, "", `#review=${key}${options}`);
    await followAddress();
  } catch (error) {
    complain(error);
  }
}

/** Run a task from the lobby unless another is running, and show a notice if it takes long. */
async function starting(task) {
  if (isStarting) return;
  isStarting = true;
  const slow = setTimeout(() => (byId("waiting").hidden = false), SLOW_MS);
  await task();
  clearTimeout(slow);
  byId("waiting").hidden = true;
  isStarting = false;
}

async function upload(file) {
  try {
    return await ask("/records", file);
  } catch (error) {
    error.message = `could not open ${file.name}: ${error.message}`;
    throw error;
  }
}

const watch = (body) => toReview(() => ask("/watch", body));

Object.assign(match.exits, { lobby: toLobby, review: (request) => toReview(request, "&end") });
byId("lobby").onsubmit = async (event) => {
  event.preventDefault();
  const body = choices();
  if (body.agents) starting(() => watch(body));
  else if (await match.mayDrop()) starting(() => match.start(body));
};
byId("open-record").onclick = () => byId("record-file").click();
byId("record-file").onchange = async ({ target }) => {
  announce(null);
  if (target.files.length) await starting(() => toReview(() => upload(target.files[0])));
  target.value = "";
};
byId("watch-again").onclick = () => watch(review.rematch());
byId("leave").onclick = toLobby;
byId("resume").onclick = byId("back").onclick = () => {
  leaveReviewAddress();
  followAddress();
};
byId("show-rules").onclick = () => byId("rules").showModal();
byId("pace").onchange = () => sessionStorage.setItem("pace", byId("pace").value);
byId("pace").value = sessionStorage.getItem("pace") ?? byId("pace").value;

addEventListener("popstate", followAddress);

// A list, a slider or a radio button keeps its own keys only if the user reached it with Tab. After a click on one, the
// keys still control the screen.
let hasTabbed = false;
addEventListener("pointerdown", () => (hasTabbed = false), true);

/** Tell whether a key belongs to the element that has the focus, and not to the screen. */
function isForFocused(target, key) {
  if (target.matches("#log")) return key === "arrowup" || key === "arrowdown";
  if (!hasTabbed || key === "escape") return false;
  return target.matches("select") || (target.matches("input") && key.startsWith("arrow"));
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  hasTabbed ||= key === "tab";
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || isForFocused(event.target, key);
  if (isTaken || !currentScreen() || document.querySelector("dialog[open]")) return;
  if (key === "r") byId("rules").showModal();
  else if (!{ play: match, review }[currentScreen()]?.onKey(key)) return;
  event.preventDefault();
  // In Firefox, a key changes the value of a focused <select> despite preventDefault, so the focus is taken from it.
  if (!hasTabbed && event.target.matches("select")) event.target.blur();
});

const isOwn = await reclaim();
await followAddress();
if (!isOwn && currentScreen() === "lobby") announce("that match is open in another tab, so start a new one here");
