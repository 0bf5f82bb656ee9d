// Choosing the game, the players and who starts.

import { byId, element, showScreen, usesKeys } from "./page.js";
import { ask } from "./server.js";
import { paintDrawing, svg } from "./shapes.js";

const form = byId("lobby");
const picked = new Set(); // The lists in which the user has made a choice, which then outlasts a change of game
let games = null;

const radio = (name, value, checked) => element("input", { type: "radio", name, value, checked });

function listAgents(list, field, names, usual) {
  const kept = new FormData(form).get(field);
  const chosen = picked.has(field) && names.includes(kept) ? kept : usual;
  const label = (name) => element("label", { title: name }, radio(field, name, name === chosen), element("span", {}, name));
  list.replaceChildren(...names.map(label));
}

function listPlayers(game) {
  listAgents(byId("players"), "player", game.opponents, game.adviser);
  listAgents(byId("opponents"), "opponent", game.opponents, game.opponent);
}

function showMode() {
  const watches = form.elements.mode.value === "watch";
  byId("player-choice").hidden = !watches;
  for (const node of form.querySelectorAll("[data-watch]")) node.textContent = node.dataset[watches ? "watch" : "play"];
}

function card(game, isChosen) {
  const input = radio("game", game.id, isChosen);
  input.addEventListener("change", () => listPlayers(game));
  const words = element("span", {}, element("strong", {}, game.title), element("small", {}, game.summary));
  return element("label", { className: "card game" }, input, svg("svg", { "aria-hidden": true }), words);
}

/** A picture that fails to come is asked for again at the next visit. */
function drawPreviews() {
  form.querySelectorAll(".game svg").forEach((preview, index) => {
    if (preview.childElementCount) return;
    const path = `/games/${encodeURIComponent(games[index].id)}/preview`;
    ask(path).then((drawing) => paintDrawing(preview, drawing), console.error);
  });
}

export async function showLobby(canResume, isWanted) {
  if (games === null) {
    const menu = await ask("/games");
    games = menu.games;
    byId("games").replaceChildren(...games.map((game) => card(game, game.id === menu.id)));
    listPlayers(games.find((game) => game.id === menu.id));
    form.elements.first.value = String(menu.first);
    showMode();
  }
  if (!isWanted()) return;
  drawPreviews();
  byId("resume").hidden = !canResume;
  showScreen("lobby", "Coin games");
  if (usesKeys) form.querySelector(":checked").focus();
}

/** The body of a request to watch, if it has `agents`, or else to play. */
export function choices() {
  const values = new FormData(form);
  const [id, opponent, first] = [values.get("game"), values.get("opponent"), JSON.parse(values.get("first"))];
  return values.get("mode") === "watch" ? { id, agents: [values.get("player"), opponent], first } : { id, opponent, first };
}

form.addEventListener("change", ({ target }) => {
  picked.add(target.name);
  showMode();
});
