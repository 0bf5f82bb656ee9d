// The lobby: the form on which the user chooses the game, the players and who starts.

import { byId, element, showScreen, usesKeys } from "./page.js";
import { ask } from "./server.js";
import { paintDrawing, svg } from "./shapes.js";

const form = byId("lobby");
const picked = new Set(); // The form fields that the user has changed. Their values are kept when the game changes.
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

/** Draw each game's preview. One that fails to load is requested again the next time the lobby is shown. */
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

/** Read the form into a request's body. The body has `agents` if the user wants to watch, and `opponent` to play. */
export function choices() {
  const values = new FormData(form);
  const [id, opponent, first] = [values.get("game"), values.get("opponent"), JSON.parse(values.get("first"))];
  return values.get("mode") === "watch" ? { id, agents: [values.get("player"), opponent], first } : { id, opponent, first };
}

form.addEventListener("change", ({ target }) => {
  picked.add(target.name);
  showMode();
});
