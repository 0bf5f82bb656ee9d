// The review screen, which steps through a match's game, a saved record, or a game that two agents just played.

import { board } from "./board.js";
import { costInWords, showAnalysis } from "./graph.js";
import { byId, currentScreen, element, fillSelect, showRules, showScreen, usesKeys } from "./page.js";
import { showLog } from "./panels.js";
import { ask, complain, download } from "./server.js";

const QUICKEST_MS = 60;
const ADDRESS_DELAY_MS = 200; // Browsers limit how often a page may change its address.
const LONGEST_VIEW_NAME = 11;

let game = null; // The review's outline, from the server.
let isWanted = () => false;
let shown = null; // The scene that is on the board, with the `view` for which it was requested.
// Each view numbers its scenes in its own way, so the place in the game is kept as a step, which a change of view keeps.
let moment = 0;
let jump = null; // A scene or a step to go to, which has not been requested yet.
let offset = 0; // The number of scenes to move by after that.
let loadingFor = null; // The review for which `catchUp` is running, if any.
let reach = 0; // The graph shows the game only up to this step, so as not to spoil a game that is being watched.
let analysis = null;
let hasAdviserFailed = false;
let isPlaying = false;
let timer = null;
let addressTimer = null;
let lastAnalysis = 0; // This counts the analyses, so that only the latest is shown.

const views = byId("views");
const view = () => views.querySelector(":checked").value;
const setView = (value) => (views.querySelector(`[value="${value}"]`).checked = true);
const path = (tail, query = {}) => `/reviews/${game.key}${tail}?${new URLSearchParams(query)}`;
const settings = () => ({ view: view(), agent: byId("judge").value, seat: byId("studied").value });
const stepOf = (scene) => scene.decision?.step ?? scene.step;
const isOpen = () => isWanted() && currentScreen() === "review";

/** Show who is who. The board and the log say "you" for whichever seat's view is selected. */
function showPlayers(viewer) {
  const near = viewer === "1" ? 1 : 0;
  const roles = viewer === "all" ? ["Seat 0", "Seat 1"] : ["You", "Opponent"];
  const players = [near, 1 - near].map((seat, side) =>
    element("span", { className: side ? "player far" : "player" }, `${roles[side]}: ${game.names[seat]}`),
  );
  byId("players-shown").replaceChildren(...players);
}

/** Describe a decision. Each sentence starts with a key to its mark on the board. */
function caption(point) {
  const line = (className, words) => element("span", { className }, words);
  const next = `Next: ${point.played.label}${costInWords(point)}`;
  if (point.played.action === point.advised.action) return [line("advised", `${next}, as advised.`)];
  return [line("played", `${next}. `), line("advised", `Advised: ${point.advised.label}.`)];
}

/** Show the adviser's graph, words and marks, unless the scene on the board is for another view. */
function showJudgement() {
  const judged = shown?.view === view() ? analysis : null;
  showAnalysis(judged, shown ? stepOf(shown) : 0, reach, (step) => stopAndJump({ step }));
  if (hasAdviserFailed) byId("verdict").textContent = "This adviser could not judge the game.";
  const point = judged?.points.find(({ step }) => step === shown.decision?.step);
  byId("decision").replaceChildren(...(point ? caption(point) : []));
  if (point && !isPlaying) board.mark({ advised: point.advised.action, played: point.played.action }, shown.decision.controls);
  else board.mark({});
}

function showScene() {
  const last = shown.scenes - 1;
  reach = shown.next > last ? Infinity : Math.max(reach, stepOf(shown));
  Object.assign(byId("scene"), { max: last, value: jump?.scene ?? shown.scene });
  byId("scene-number").value = `${shown.scene} of ${last}`;
  byId("told").textContent = shown.told.join(" ") || "The game is about to start.";
  byId("board-words").textContent = shown.words;
  board.show(shown.drawing);
  showPlayers(shown.view);
  showLog(shown.log);
  showJudgement();
}

/** Remove everything that an earlier review or match left on the screen. */
function clearScene() {
  for (const id of ["told", "scene-number", "board-words"]) byId(id).textContent = "";
  byId("scene").value = 0;
  board.show({ width: 1, height: 1, shapes: [], controls: [] });
  showPlayers(view());
  showLog([]);
  showJudgement();
}

/** Put the place and the settings in the address, so that a reload comes back to them. */
function keepInAddress() {
  clearTimeout(addressTimer);
  const write = () => history.replaceState(null, "", `#${new URLSearchParams({ review: game.key, step: moment, ...settings() })}`);
  addressTimer = setTimeout(() => isOpen() && write(), ADDRESS_DELAY_MS);
}

/** Take the next thing that the user is waiting for: a jump, then a new view, then a move by some scenes. */
function nextRequest() {
  if (jump !== null) {
    const where = jump;
    jump = null;
    return { where, moves: true };
  }
  if (shown?.view !== view()) return { where: { step: moment }, moves: false };
  const scene = offset > 0 ? Math.min(shown.next + offset - 1, shown.scenes - 1) : Math.max(shown.scene + offset, 0);
  const stays = scene === shown.scene && (offset <= 0 || shown.next > scene);
  offset = 0;
  return stays ? null : { where: { scene }, moves: true };
}

/**
 * Request scenes until the board shows what the user last asked for. The requests go one at a time, because each view
 * numbers its scenes differently, so a move must count from a scene of the current view.
 */
async function catchUp() {
  const asked = game;
  const isLatest = () => asked === game && isOpen();
  if (loadingFor === asked) return;
  loadingFor = asked;
  clearTimeout(timer);
  byId("review").ariaBusy = "true";
  try {
    for (let request = nextRequest(); request !== null; request = nextRequest()) {
      const query = { view: view(), ...request.where };
      const answer = await ask(path("/scene", query));
      if (!isLatest()) return;
      shown = { ...answer, view: query.view };
      if (request.moves) moment = request.where.step ?? stepOf(shown);
      showScene();
    }
    keepInAddress();
    if (shown.next === shown.scenes) setPlaying(false);
    if (isPlaying) timer = setTimeout(() => isOpen() && move(1), Math.max(Number(byId("pace").value), QUICKEST_MS));
  } catch (error) {
    if (!isLatest()) return;
    offset = 0;
    setPlaying(false);
    complain(error, () => isLatest() && refresh());
  } finally {
    if (asked === game) {
      loadingFor = null;
      byId("review").ariaBusy = "false";
    }
  }
}

/** Request the analysis repeatedly until it is done. The server analyses a few decisions for each request. */
async function analyse() {
  const asked = ++lastAnalysis;
  const isLatest = () => asked === lastAnalysis && isOpen();
  try {
    while (isLatest() && !analysis?.is_done) {
      const answer = await ask(path("/analysis", settings()));
      if (!isLatest()) return;
      analysis = answer;
      showJudgement();
    }
  } catch (error) {
    if (!isLatest()) return;
    hasAdviserFailed = error.status === 400;
    showJudgement();
    complain(error, () => isLatest() && refresh());
  }
}

function move(by) {
  offset += by;
  catchUp();
}

function setPlaying(plays) {
  isPlaying = plays;
  clearTimeout(timer);
  byId("autoplay").textContent = plays ? "Pause" : "Play";
  showJudgement();
}

function stopAndJump(where) {
  setPlaying(false);
  jump = where;
  offset = 0;
  catchUp();
}

function stopAndMove(by) {
  setPlaying(false);
  move(by);
}

function togglePlaying() {
  if (shown === null) return;
  setPlaying(!isPlaying);
  if (isPlaying) move(shown.next === shown.scenes ? -shown.scene : 1);
}

/** Show the current moment of the game again, after a change of view, seat or adviser. */
function refresh() {
  hasAdviserFailed = false;
  analysis = null;
  showJudgement();
  catchUp();
  analyse();
}

/** Name the seats in the choice of view and of graph. A name that is too long for its button gives way to "seat 0". */
function listSeats() {
  const areUsable = game.names[0] !== game.names[1] && game.names.every((name) => name.length <= LONGEST_VIEW_NAME);
  const labels = areUsable ? game.names : ["seat 0", "seat 1"];
  byId("studied").replaceChildren(...labels.map((label, seat) => new Option(label, seat)));
  views.querySelectorAll("[data-seat]").forEach((label, seat) => {
    label.textContent = `As ${labels[seat]}`;
    label.parentNode.title = game.names[seat];
  });
}

/**
 * Open the review that the address's parameters name. Besides its key in `review`, they may give the `view`, the `seat`
 * and the `agent` of the graph, and a `step` or `end` to start at.
 */
export async function showReview(named, wantedScreen) {
  const outline = await ask(`/reviews/${encodeURIComponent(named.get("review"))}`);
  if (!wantedScreen()) return;
  const given = (name, allowed, usual) => (allowed.includes(named.get(name)) ? named.get(name) : usual);
  const step = /^\d+$/.test(named.get("step")) ? Number(named.get("step")) : null;
  game = outline;
  isWanted = wantedScreen;
  shown = analysis = jump = null;
  hasAdviserFailed = false;
  offset = 0;
  moment = Math.min(named.has("end") ? Infinity : (step ?? 0), game.steps);
  reach = game.is_watched ? 0 : Infinity;
  listSeats();
  setView(given("view", ["0", "1"], "all"));
  byId("studied").value = view() === "all" ? given("seat", ["0", "1"], game.seat) : view();
  fillSelect(byId("judge"), game.advisers, given("agent", game.advisers, game.adviser));
  byId("watch-again").hidden = !game.is_watched;
  clearScene();
  showRules(game);
  showScreen("review", game.title);
  setPlaying(game.is_watched && step === null);
  lastAnalysis++;
  // The focus is set before the first scene arrives, because by then the user may have moved it to another control.
  if (usesKeys) byId("autoplay").focus({ preventScroll: true });
  await catchUp();
  if (outline === game) analyse();
}

/** Return the body of a request to watch the same agents play again. */
export const rematch = () => ({ id: game.id, agents: game.names, first: game.first });

export function onKey(key) {
  if (key === "arrowleft" || key === "arrowright") stopAndMove(key === "arrowleft" ? -1 : 1);
  else if (key === "p") togglePlaying();
  else return false;
  return true;
}

byId("autoplay").onclick = togglePlaying;
byId("earlier").onclick = () => stopAndMove(-1);
byId("later").onclick = () => stopAndMove(1);
byId("scene").oninput = () => shown && stopAndJump({ view: shown.view, scene: byId("scene").value });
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
