// The screen of the user's match against an agent. The server holds the match, and this tab only its key.

import { board } from "./board.js";
import { byId, capitalised, currentScreen, element, fillSelect, showRules, showScreen, usesKeys, visit } from "./page.js";
import { showHint, showLog, showMatch } from "./panels.js";
import { ask, complain, download, isGone } from "./server.js";
import { keep, keptKey } from "./tabs.js";

const HEADLINES = { win: "You win!", loss: "You lose", unfinished: "No winner" };
const LONG_NAME = 14;
const POINTS = { win: 1, loss: 0, unfinished: 0.5 };

/** The functions that switch to another screen. main.js sets them. */
export const exits = { lobby: null, review: null };

let state = null;
let pending = 0; // The number of requests that change the game and are still being sent or animated.
let skip = null; // While scenes are being animated, calling this skips the rest of them.
let lastHint = 0; // This counts the hint requests, so that only the answer to the latest is shown.
let adviser = null; // The adviser that the user has chosen, if any.
// The turn of the latest action and the piece that was selected for it, which is selected again if it can still act.
let lastUsed = null;

const path = (tail = "") => `/sittings/${encodeURIComponent(keptKey())}${tail}`;
const review = (game) => exits.review(() => ask(path("/reviews"), { game }));

function say(headline, prompt, mood = "") {
  byId("headline").textContent = headline;
  byId("prompt").textContent = prompt;
  byId("turn").dataset.mood = mood;
}

/** Enable the buttons that fit a phase. Disabled ones keep their place, so a late click can't hit another button. */
function showTools(phase) {
  byId("turn").dataset.phase = phase;
  byId("actions").hidden = phase === "over";
  byId("after").hidden = phase !== "over";
  byId("skip").ariaDisabled = phase !== "scenes";
  byId("ask-hint").ariaDisabled = phase !== "choice";
  byId("hint").hidden = true;
  clearHint();
}

function showPrompt(warning) {
  if (currentScreen() !== "play" || byId("turn").dataset.phase !== "choice") return;
  if (warning) say("Are you sure?", warning, "urgent");
  else say("Your turn", state.prompt, state.is_urgent ? "urgent" : "");
  if (warning) byId("turn").scrollIntoView({ block: "nearest" });
  if (warning && usesKeys) board.focus();
}

/** Animate the new scenes one by one, except for the last, which `showPosition` shows. */
async function playScenes(isWanted) {
  let told = state.log.length - state.scenes.reduce((count, scene) => count + scene.log.length, 0);
  const pace = Number(byId("pace").value);
  for (const scene of pace ? state.scenes.slice(0, -1) : []) {
    told += scene.log.length;
    const [{ text }] = scene.log;
    // Some events, such as the deal, belong to neither player. They keep the headline of the event before them.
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
  // The focus then stays on Skip, so that a late Enter doesn't play a move.
  const isOnSkip = document.activeElement === byId("skip");
  showTools(outcome === null ? "choice" : "over");
  board.show(state.drawing);
  if (lastUsed?.turn === state.turn) board.reselect(lastUsed.selection);
  lastUsed = null;
  byId("board-words").textContent = state.words;
  showMatch(match, review);
  if (outcome !== null) {
    const [own, other] = match.points;
    const verdict = own === other ? "The match is drawn." : own > other ? "You take the match." : "The opponent takes the match.";
    say(HEADLINES[outcome], capitalised(match.is_over ? `${state.why} ${verdict}` : state.why), outcome);
    byId("next").textContent = match.is_over ? "New match" : "Next game";
  }
  showLog(state.log);
  if (usesKeys && outcome !== null) byId("headline").focus();
  else if (usesKeys && !isOnSkip) board.focus();
}

async function enter(answer, isWanted) {
  state = answer;
  keep(state.key);
  if (!isWanted()) return;
  byId("opponent-name").textContent = state.opponent;
  byId("tally").classList.toggle("long-name", state.opponent.length > LONG_NAME);
  fillSelect(byId("adviser"), state.advisers, state.advisers.includes(adviser) ? adviser : state.adviser);
  showRules(state);
  showScreen("play", state.title);
  const { outcome, match } = state;
  // The score is shown without this game's result until its scenes have played, so as not to spoil them.
  const points = [match.points[0] - POINTS[outcome], match.points[1] - (1 - POINTS[outcome])];
  showMatch(outcome === null ? match : { ...match, outcomes: match.outcomes.slice(0, -1), points }, review);
  await playScenes(isWanted);
  if (isWanted()) showPosition();
}

/** Send a request whose response is the match's new state. If it is refused, fetch the state from the server. */
async function change(request) {
  const isWanted = visit();
  pending++;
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

/** Resolve to whether this tab's match may be dropped. The user is asked only if something would be lost. */
export async function mayDrop() {
  // The match is fetched afresh, because the user may have saved a game from a review since the last fetch. An error is
  // ignored here, because the request that starts the new match will report it.
  const kept = keptKey() && (await ask(path()).catch(() => null));
  if (!kept) return true;
  const { has_begun: hasBegun, is_over: isOver, unsaved } = kept.match;
  const losses = [];
  if (hasBegun && !isOver) losses.push(`Your match against ${kept.opponent} is not over.`);
  if (unsaved) losses.push(`${unsaved} of its games ${unsaved > 1 ? "are" : "is"} not saved. To save a game, open its review.`);
  if (!losses.length) return true;
  const dialog = byId("drop");
  byId("drop-loss").textContent = losses.join(" ");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  return dialog.returnValue === "drop";
}

async function next() {
  const { version, match } = state;
  if (pending || (match.is_over && !(await mayDrop()))) return;
  if (!pending && version === state.version) change(() => ask(path("/next"), { version }));
}

export const start = (choices) => change(() => ask("/sittings", choices));
export const resume = () => change(() => ask(path()));
export const skipScenes = () => skip?.();

/** Remove the hint's moves from its card and from the board, and ignore any answer that is still to come. */
function clearHint() {
  lastHint++;
  byId("advice").replaceChildren();
  board.mark({});
}

function closeHint() {
  const hadFocus = byId("hint").contains(document.activeElement);
  clearHint();
  byId("hint").hidden = true;
  if (hadFocus) byId("ask-hint").focus();
}

async function hint() {
  if (pending || state.outcome !== null) return;
  clearHint();
  const asked = lastHint;
  const isLatest = () => asked === lastHint && currentScreen() === "play";
  // If the adviser fails, the card stays open with its list of advisers, so that the user can try another one.
  byId("hint").hidden = false;
  const note = element("p", { className: "note" }, "Thinking…");
  byId("advice").append(note);
  try {
    const answer = await ask(path(`/hint?${new URLSearchParams({ agent: byId("adviser").value })}`));
    if (isLatest()) showHint(answer, board);
  } catch (error) {
    if (!isLatest()) return;
    note.textContent = `No hint: ${error.message}.`;
    if (error.isOffline) complain(error, () => isLatest() && hint());
  }
}

/** Undo one thing for each press of Esc: the animation, a question, the hint, or the selection. */
function escape() {
  if (skip) skip();
  else if (board.isConfirming || byId("hint").hidden) board.letGo();
  else closeHint();
}

export function onKey(key) {
  if (key === "h") hint();
  else if (key === "escape") escape();
  else if (key.startsWith("arrow")) board.focus();
  else return false;
  return true;
}

board.onWarning = showPrompt;
board.onAction = (action, selection) => {
  if (pending) return;
  lastUsed = { turn: state.turn, selection };
  showTools("waiting");
  board.offer([]);
  change(() => ask(path("/play"), { version: state.version, action }));
};
byId("next").onclick = next;
byId("skip").onclick = skipScenes;
byId("ask-hint").onclick = hint;
byId("close-hint").onclick = closeHint;
byId("adviser").onchange = () => {
  adviser = byId("adviser").value;
  hint();
};
byId("start-review").onclick = () => review(state.match.outcomes.length - 1);
byId("save").onclick = () => download(path("/record"));
