// The flow of a sitting. The server holds the game; this tab holds only its key.

import { Board } from "./board.js";
import { choices, prepareLobby } from "./lobby.js";
import { ask, byId, complain, element } from "./page.js";
import { showHint, showLog, showMatch } from "./panels.js";

const HEADLINES = { win: "You win!", loss: "You lose", unfinished: "No winner" };
const GONE = [404, 410];

const board = new Board(byId("board"), byId("choices"), play);
let state = null;
let isBusy = false;
let usesKeys = false;
let skip = null; // Ends the pause between two scenes, and all that follow
let reviewed = null;
let lastAsked = 0; // Only the latest hint or review that was asked for is shown

const path = (tail = "") => `/sittings/${state.key}${tail}`;
const showOnly = (shown, ids) => ids.forEach((id) => (byId(id).hidden = !shown.includes(id)));
const showScreen = (...shown) => showOnly(shown, ["lobby", "table", "game-menu"]);
const showTools = (...shown) => showOnly(shown, ["skip", "ask-hint", "next", "start-review", "save", "hint", "review"]);

function setTitle(title) {
  document.title = byId("title").textContent = title;
}

function say(headline, prompt, mood = "") {
  byId("headline").textContent = headline;
  byId("prompt").textContent = prompt;
  byId("turn").dataset.mood = mood;
}

async function showLobby() {
  await prepareLobby();
  setTitle("Coin games");
  byId("resume").hidden = state === null;
  showScreen("lobby");
  if (usesKeys) byId("lobby").querySelector(":checked").focus();
}

function showTable() {
  setTitle(state.title);
  byId("opponent-name").textContent = byId("opponent-name").title = state.opponent;
  byId("rules-title").textContent = state.title;
  byId("rules-text").replaceChildren(...state.rules.map((rule) => element("li", {}, rule)));
  const adviser = byId("adviser").value;
  byId("adviser").replaceChildren(...state.advisers.map((name) => new Option(name, name, false, name === adviser)));
  showScreen("table", "game-menu");
}

/** Show the new scenes one by one. The last is the position itself. */
async function playScenes() {
  let told = state.log.length - state.scenes.reduce((count, scene) => count + scene.log.length, 0);
  const pace = Number(byId("pace").value);
  for (const scene of pace ? state.scenes.slice(0, -1) : []) {
    told += scene.log.length;
    const [{ own, text }] = scene.log;
    board.show(scene.drawing);
    showLog(state.log.slice(0, told));
    showTools("skip");
    say(own === null ? "A new game" : own ? "Your turn" : "Opponent's turn", text, "waiting");
    const isSkipped = await new Promise((resolve) => {
      skip = () => resolve(true);
      setTimeout(resolve, pace, false);
    });
    if (isSkipped) break;
  }
  skip = null;
}

function showPosition() {
  const { outcome, match } = state;
  board.show(state.drawing);
  byId("board-words").textContent = state.words;
  showMatch(match);
  if (outcome === null) {
    say("Your turn", state.prompt);
    showTools("ask-hint");
  } else {
    const [own, other] = match.points;
    const verdict = own === other ? "The match is drawn." : own > other ? "You take the match." : "The opponent takes the match.";
    say(HEADLINES[outcome], match.is_over ? `${state.prompt} ${verdict}` : state.prompt, outcome);
    byId("next").textContent = match.is_over ? "New match" : "Next game";
    byId("save").href = `/api${path("/record")}`;
    showTools("next", "start-review", "save");
  }
  showLog(state.log);
  if (usesKeys && outcome === null) board.focus();
  else if (usesKeys) byId("headline").focus();
}

async function enter(next) {
  state = next;
  sessionStorage.setItem("sitting", state.key);
  showTable();
  const { outcome, match } = state;
  // The tally must not give the result away before the scenes do.
  const won = { win: 1, loss: 0, unfinished: 0.5 }[outcome];
  const points = [match.points[0] - won, match.points[1] - (1 - won)];
  showMatch(outcome === null ? match : { ...match, outcomes: match.outcomes.slice(0, -1), points });
  await playScenes();
  showPosition();
}

/** Make one request that changes the game. If it is refused, fall back on what the server has. */
async function change(request) {
  if (isBusy) return;
  isBusy = true;
  lastAsked++;
  document.body.ariaBusy = "true";
  complain(null);
  try {
    await enter(await request());
  } catch (error) {
    complain(error.message);
    await recover(error).catch((second) => complain(second.message));
  } finally {
    isBusy = false;
    document.body.ariaBusy = "false";
  }
}

async function recover({ status }) {
  if (GONE.includes(status)) {
    state = null;
    sessionStorage.removeItem("sitting");
  }
  if (state === null || !byId("lobby").hidden) await showLobby();
  else if (status) await enter(await ask(path()));
  else showPosition();
}

function play(action) {
  change(() => {
    board.offer([]);
    return ask(path("/play"), { version: state.version, action });
  });
}

async function look(tail, query, show) {
  const asked = ++lastAsked;
  try {
    const answer = await ask(path(`${tail}?${new URLSearchParams(query)}`));
    if (asked === lastAsked) show(answer);
  } catch (error) {
    complain(error.message);
  }
}

function hint() {
  if (isBusy || state.outcome !== null) return;
  look("/hint", { agent: byId("adviser").value }, (answer) => {
    showHint(answer, play);
    byId("hint").hidden = false;
  });
}

function review(where) {
  look("/review", { view: byId("views").querySelector(":checked").value, ...where }, (answer) => {
    reviewed = answer;
    Object.assign(byId("scene"), { max: answer.scenes - 1, value: answer.scene });
    byId("scene-number").value = `${answer.scene} of ${answer.scenes - 1}`;
    byId("review").hidden = false;
    board.show(answer.drawing);
    showLog(answer.log);
  });
}

const stepBy = (by) => review({ scene: Math.min(Math.max(reviewed.scene + by, 0), reviewed.scenes - 1) });

byId("lobby").onsubmit = async (event) => {
  event.preventDefault();
  const slow = setTimeout(() => (byId("waiting").hidden = false), 700);
  await change(() => ask("/sittings", choices()));
  clearTimeout(slow);
  byId("waiting").hidden = true;
};
byId("leave").onclick = () => {
  skip?.();
  showLobby().catch((error) => complain(error.message));
};
byId("resume").onclick = () => change(() => ask(path()));
byId("next").onclick = () => change(() => ask(path("/next"), { version: state.version }));
byId("skip").onclick = () => skip?.();
byId("ask-hint").onclick = byId("adviser").onchange = hint;
byId("show-rules").onclick = () => byId("rules").showModal();
byId("start-review").onclick = () => review({});
byId("scene").oninput = () => review({ scene: byId("scene").value });
byId("earlier").onclick = () => stepBy(-1);
byId("later").onclick = () => stepBy(1);
byId("views").onchange = () => review({ step: reviewed.step });
byId("pace").onchange = () => sessionStorage.setItem("pace", byId("pace").value);
byId("pace").value = sessionStorage.getItem("pace") ?? byId("pace").value;

addEventListener("pointerdown", () => (usesKeys = false), true);
addEventListener("keydown", () => (usesKeys = true), true);
addEventListener("keydown", (event) => {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input");
  if (isTaken || byId("table").hidden || byId("rules").open) return;
  const key = event.key.toLowerCase();
  if (key === "h") hint();
  else if (key === "r") byId("rules").showModal();
  else if (key === "escape") (skip ?? (() => board.letGo()))();
  else if (key.startsWith("arrow") && event.target.matches("body, #choices *")) board.focus();
});

const key = sessionStorage.getItem("sitting");
if (key) change(() => ask(`/sittings/${encodeURIComponent(key)}`));
else showLobby().catch((error) => complain(error.message));
