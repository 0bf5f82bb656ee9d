// The review screen, which steps through a match's game, a saved record, or a game that two agents just played.

import { board } from "./board.js";
import { costInWords, showAnalysis } from "./graph.js";
import { byId, currentScreen, element, fillSelect, showRules, showScreen, usesKeys } from "./page.js";
import { showLog } from "./panels.js";
import { ask, complain, download } from "./server.js";

const QUICKEST_MS = 60;

let game = null; // The review's outline, from the server.
let isWanted = () => false;
let shown = null; // The scene that is on the board.
let wanted = 0; // The number of the scene that was last requested, which may not have arrived yet.
let moving = null; // A promise that settles once that scene has arrived.
let reach = 0; // The graph shows the game only up to this step, so as not to spoil a game that is being watched.
let analysis = null;
let failedAdviser = null;
let isPlaying = false;
let timer = null;
let lastScene = 0; // These two count the requests, so that only the answer to the latest of each is shown.
let lastAnalysis = 0;

const views = byId("views");
const view = () => views.querySelector(":checked").value;
const setView = (value) => (views.querySelector(`[value="${value}"]`).checked = true);
const path = (tail, query = {}) => `/reviews/${game.key}${tail}?${new URLSearchParams(query)}`;
const studied = () => ({ agent: byId("judge").value, seat: byId("studied").value });
const isOpen = () => isWanted() && currentScreen() === "review";

/** Show who is who. The board and the log say "you" for whichever seat's view is selected. */
function showPlayers() {
  const near = view() === "1" ? 1 : 0;
  const roles = view() === "all" ? ["Seat 0", "Seat 1"] : ["You", "Opponent"];
  const players = [near, 1 - near].map((seat, side) => {
    const title = game.names[seat];
    return element("span", { className: side ? "player far" : "player", title }, `${roles[side]}: ${title}`);
  });
  byId("players-shown").replaceChildren(...players);
}

function showJudgement() {
  showAnalysis(analysis, shown.advice?.step ?? shown.step, reach, (step) => stopAndShow({ step }));
  if (failedAdviser === byId("judge").value) byId("verdict").textContent = "This adviser could not judge the game.";
  const { advice } = shown;
  const point = analysis?.points.find(({ step }) => step === advice?.step);
  const verdict = advice?.choice === advice?.played ? ", as advised." : `. Advised: ${advice.choice}.`;
  byId("decision").textContent = advice ? `Next: ${advice.played}${point ? costInWords(point) : ""}${verdict}` : "";
}

async function show(where) {
  const asked = ++lastScene;
  const advised = failedAdviser === byId("judge").value ? {} : studied();
  clearTimeout(timer);
  byId("review").ariaBusy = "true";
  try {
    const answer = await ask(path("/scene", { view: view(), ...advised, ...where }));
    if (asked !== lastScene || !isOpen()) return;
    [shown, wanted] = [answer, answer.scene];
  } catch (error) {
    if (asked !== lastScene || !isOpen()) return;
    if (error.status === 400 && advised.agent) {
      // If the adviser fails, the scene is requested again without advice, so that the replay still works.
      failedAdviser = advised.agent;
      complain(error);
      return show(where);
    }
    wanted = shown?.scene ?? 0;
    byId("review").ariaBusy = "false";
    setPlaying(false);
    return complain(error, () => asked === lastScene && isOpen() && show(where));
  }
  const last = shown.scenes - 1;
  reach = shown.scene === last ? Infinity : Math.max(reach, shown.advice?.step ?? shown.step);
  Object.assign(byId("scene"), { max: last, value: shown.scene });
  byId("scene-number").value = `${shown.scene} of ${last}`;
  byId("told").textContent = shown.told.join(" ") || "The game is about to start.";
  byId("board-words").textContent = shown.words;
  board.show(shown.drawing);
  board.mark(isPlaying ? [] : (shown.advice?.marks ?? []));
  showPlayers();
  showLog(shown.log);
  showJudgement();
  byId("review").ariaBusy = "false";
  if (shown.scene === last) setPlaying(false);
  if (isPlaying) timer = setTimeout(() => isOpen() && step(1), Math.max(Number(byId("pace").value), QUICKEST_MS));
}

/** Request the analysis repeatedly until it is done. The server analyses a few decisions for each request. */
async function analyse() {
  const asked = ++lastAnalysis;
  const isLatest = () => asked === lastAnalysis && isOpen();
  analysis = null;
  try {
    while (isLatest() && !analysis?.is_done) {
      const answer = await ask(path("/analysis", studied()));
      if (!isLatest()) return;
      analysis = answer;
      if (shown) showJudgement();
    }
  } catch (error) {
    if (!isLatest()) return;
    if (!error.isOffline) failedAdviser = byId("judge").value;
    if (shown) showJudgement();
    complain(error, () => isLatest() && refresh());
  }
}

function step(by) {
  wanted = Math.min(Math.max(wanted + by, 0), shown.scenes - 1);
  moving = show({ scene: wanted });
}

function setPlaying(plays) {
  isPlaying = plays;
  clearTimeout(timer);
  byId("autoplay").textContent = plays ? "Pause" : "Play";
}

function stopAndShow(where) {
  setPlaying(false);
  moving = show(where);
}

function stopAndStep(by) {
  setPlaying(false);
  if (shown) step(by);
}

function togglePlaying() {
  if (shown === null) return;
  setPlaying(!isPlaying);
  const following = shown.scene === shown.scenes - 1 ? 0 : shown.scene + 1;
  show({ scene: isPlaying ? following : shown.scene });
}

/** Request the current point of the game again, after a change of view, seat or adviser. */
async function refresh() {
  await moving; // Without this wait, a step to another scene that is still loading would be lost.
  if (!isOpen()) return;
  failedAdviser = null;
  show(shown ? { step: shown.advice?.step ?? shown.step } : { scene: 0 });
  analyse();
}

/** Open a review in the view `startView` (0, 1 or all), at the game's start or, with `atEnd`, at its result. */
export async function showReview(key, startView, atEnd, wantedScreen) {
  const outline = await ask(`/reviews/${encodeURIComponent(key)}`);
  if (!wantedScreen()) return;
  [game, isWanted, shown, failedAdviser, moving] = [outline, wantedScreen, null, null, null];
  reach = game.is_watched ? 0 : Infinity;
  const [first, second] = game.names;
  const seats = first === second ? ["seat 0", "seat 1"] : game.names;
  byId("studied").replaceChildren(...seats.map((name, seat) => new Option(name, seat)));
  views.querySelectorAll("[data-seat]").forEach((label, seat) => (label.textContent = label.title = `As ${seats[seat]}`));
  setView(["0", "1"].includes(startView) ? startView : "all");
  byId("studied").value = view() === "1" ? "1" : "0";
  fillSelect(byId("judge"), game.advisers, game.adviser);
  byId("watch-again").hidden = !game.is_watched;
  board.offer([]);
  showRules(game);
  showScreen("review", game.title);
  setPlaying(game.is_watched);
  analysis = null;
  await show(atEnd ? {} : { scene: 0 });
  analyse();
  if (usesKeys) byId("autoplay").focus({ preventScroll: true });
}

/** Return the body of a request to watch the same agents play again. */
export const rematch = () => ({ id: game.id, agents: game.names, first: game.first });

export function onKey(key) {
  if (key === "arrowleft" || key === "arrowright") stopAndStep(key === "arrowleft" ? -1 : 1);
  else if (key === "p") togglePlaying();
  else return false;
  return true;
}

byId("autoplay").onclick = togglePlaying;
byId("earlier").onclick = () => stopAndStep(-1);
byId("later").onclick = () => stopAndStep(1);
byId("scene").oninput = () => stopAndShow({ scene: byId("scene").value });
byId("save-reviewed").onclick = () => download(path("/record"));
byId("judge").onchange = refresh;
// One seat's decisions can't be shown in the other seat's view, so changing either setting updates the other.
views.onchange = () => {
  if (view() !== "all") byId("studied").value = view();
  refresh();
};
byId("studied").onchange = () => {
  if (view() !== "all") setView(byId("studied").value);
  refresh();
};
