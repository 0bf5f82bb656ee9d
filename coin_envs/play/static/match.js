// A person's match. The server holds it; this tab holds only its key.

import { board } from "./board.js";
import { byId, currentScreen, fillSelect, showRules, showScreen, usesKeys, visit } from "./page.js";
import { showHint, showLog, showMatch } from "./panels.js";
import { ask, complain, download, isGone } from "./server.js";
import { keep, keptKey } from "./tabs.js";

const HEADLINES = { win: "You win!", loss: "You lose", unfinished: "No winner" };
const POINTS = { win: 1, loss: 0, unfinished: 0.5 };

/** How to leave for another screen. main.js fills these in. */
export const exits = { lobby: null, review: null };

let state = null;
let pending = 0; // Requests that change the game, and their scenes
let skip = null; // Ends the pause between two scenes, and all that follow
let lastHint = 0; // Only the latest hint that was asked for is shown
let adviser = null; // The user's choice, once there is one

const path = (tail = "") => `/sittings/${encodeURIComponent(keptKey())}${tail}`;
const review = (game) => exits.review(() => ask(path("/reviews"), { game }));

function say(headline, prompt, mood = "") {
  byId("headline").textContent = headline;
  byId("prompt").textContent = prompt;
  byId("turn").dataset.mood = mood;
}

/** Each tool has a place of its own, and stays there while it can't be used: a late click then does nothing. */
function showTools(phase) {
  byId("turn").dataset.phase = phase;
  byId("actions").hidden = phase === "over";
  byId("after").hidden = phase !== "over";
  byId("skip").ariaDisabled = phase !== "scenes";
  byId("ask-hint").ariaDisabled = phase !== "choice";
  byId("hint").hidden = true;
}

function showPrompt(warning) {
  if (currentScreen() !== "play" || byId("turn").dataset.phase !== "choice") return;
  if (warning) say("Are you sure?", warning, "urgent");
  else say("Your turn", state.prompt, state.is_urgent ? "urgent" : "");
  if (warning && usesKeys) board.focus();
}

/** Show the new scenes one by one. The last is the position itself. */
async function playScenes(isWanted) {
  let told = state.log.length - state.scenes.reduce((count, scene) => count + scene.log.length, 0);
  const pace = Number(byId("pace").value);
  for (const scene of pace ? state.scenes.slice(0, -1) : []) {
    told += scene.log.length;
    const [{ text }] = scene.log;
    // Some events, such as the deal, are nobody's own.
    const own = scene.log[0].own ?? state.log.slice(0, told).findLast((line) => line.own !== null)?.own ?? null;
    showTools("scenes");
    board.show(scene.drawing);
    showLog(state.log.slice(0, told));
    say(own === null ? "A new game" : own ? "Your turn" : "Opponent's turn", text, "waiting");
    const isSkipped = await new Promise((resolve) => {
      skip = () => resolve(true);
      setTimeout(resolve, pace, false);
    });
    skip = null;
    if (isSkipped || !isWanted()) break;
  }
}

function showPosition() {
  const { outcome, match } = state;
  const isOnSkip = document.activeElement === byId("skip"); // Left there, so that a late Enter plays nothing
  showTools(outcome === null ? "choice" : "over");
  board.show(state.drawing);
  byId("board-words").textContent = state.words;
  showMatch(match, review);
  if (outcome !== null) {
    const [own, other] = match.points;
    const verdict = own === other ? "The match is drawn." : own > other ? "You take the match." : "The opponent takes the match.";
    say(HEADLINES[outcome], match.is_over ? `${state.prompt} ${verdict}` : state.prompt, outcome);
    byId("next").textContent = match.is_over ? "New match" : "Next game";
  }
  showLog(state.log);
  if (usesKeys && outcome !== null) byId("headline").focus();
  else if (usesKeys && !isOnSkip) board.focus();
}

async function enter(next, isWanted) {
  state = next;
  keep(state.key);
  if (!isWanted()) return;
  byId("opponent-name").textContent = byId("opponent-name").title = state.opponent;
  fillSelect(byId("adviser"), state.advisers, state.advisers.includes(adviser) ? adviser : state.adviser);
  showRules(state);
  showScreen("play", state.title);
  const { outcome, match } = state;
  // The tally must not give the result away before the scenes do.
  const points = [match.points[0] - POINTS[outcome], match.points[1] - (1 - POINTS[outcome])];
  showMatch(outcome === null ? match : { ...match, outcomes: match.outcomes.slice(0, -1), points }, review);
  await playScenes(isWanted);
  if (isWanted()) showPosition();
}

/** Make one request that answers with the match. If it is refused, fall back on what the server has. */
async function change(request) {
  const isWanted = visit();
  pending++;
  lastHint++;
  document.body.ariaBusy = "true";
  try {
    await enter(await request(), isWanted);
  } catch (error) {
    const retry = () => isWanted() && currentScreen() !== "lobby" && resume();
    complain(error, retry);
    if (isWanted()) await recover(error, isWanted).catch((second) => complain(second, retry));
  } finally {
    document.body.ariaBusy = String(--pending > 0);
  }
}

async function recover(error, isWanted) {
  if (isGone(error)) {
    keep(null);
    await exits.lobby();
  } else if (currentScreen() !== "play") return;
  else if (error.isOffline) showPosition();
  else await enter(await ask(path()), isWanted);
}

export const start = (choices) => change(() => ask("/sittings", choices));
export const resume = () => change(() => ask(path()));
export const skipScenes = () => skip?.();

async function hint() {
  if (pending || state.outcome !== null) return;
  const asked = ++lastHint;
  try {
    const answer = await ask(path(`/hint?${new URLSearchParams({ agent: byId("adviser").value })}`));
    if (asked !== lastHint || currentScreen() !== "play") return;
    showHint(answer, (action) => board.choose(action));
    board.mark(answer.marks);
    byId("hint").hidden = false;
  } catch (error) {
    complain(error);
    // The card stays open with its list of advisers, so that another can be tried.
    byId("advice").replaceChildren();
    board.mark([]);
    byId("hint").hidden = false;
  }
}

export function onKey(key) {
  if (key === "h") hint();
  else if (key === "escape") (skip ?? (() => board.letGo()))();
  else if (key.startsWith("arrow")) board.focus();
  else return false;
  return true;
}

board.onWarning = showPrompt;
board.onAction = (action) => {
  if (pending) return;
  showTools("waiting");
  board.offer([]);
  change(() => ask(path("/play"), { version: state.version, action }));
};
byId("next").onclick = () => pending || change(() => ask(path("/next"), { version: state.version }));
byId("skip").onclick = skipScenes;
byId("ask-hint").onclick = hint;
byId("adviser").onchange = () => {
  adviser = byId("adviser").value;
  hint();
};
byId("start-review").onclick = () => review(state.match.outcomes.length - 1);
byId("save").onclick = () => download(path("/record"));
