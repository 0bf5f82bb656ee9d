// The lobby: the form on which the user chooses the game, the players and who starts.

import { byId, element, showRules, showScreen, usesKeys } from "./page.js";
import { ask } from "./server.js";
import { paintDrawing, svg } from "./shapes.js";

const form = byId("lobby");
let picked = {}; // The values that the user has chosen, by field. They are kept when the game changes, and over a reload.
let games = null;
let storedAs = null;

const radio = (name, value, checked) => element("input", { type: "radio", name, value, checked });

const chosenGame = () => games.find((game) => game.id === form.elements.game.value);

function listAgents(list, field, game, usual) {
  const chosen = game.opponents.includes(picked[field]) ? picked[field] : usual;
  const labels = game.opponents.map((name) => {
    const badge = name === game.strongest ? [element("small", {}, "strongest")] : [];
    const words = element("span", {}, name, ...badge);
    return element("label", { title: game.descriptions[name] }, radio(field, name, name === chosen), words);
  });
  list.replaceChildren(...labels);
}

function listPlayers() {
  const game = chosenGame();
  listAgents(byId("players"), "player", game, game.adviser);
  listAgents(byId("opponents"), "opponent", game, game.opponent);
}

/** Update everything that depends on the choices: the wording, the agents' descriptions and the rules. */
function showChoices() {
  const game = chosenGame();
  const values = new FormData(form);
  for (const field of ["player", "opponent"]) byId(`about-${field}`).textContent = game.descriptions[values.get(field)];
  showRules(game);
  const watches = form.elements.mode.value === "watch";
  byId("player-choice").hidden = !watches;
  for (const node of form.querySelectorAll("[data-watch]")) node.textContent = node.dataset[watches ? "watch" : "play"];
}

function card(game, isChosen) {
  const input = radio("game", game.id, isChosen);
  const words = element("span", {}, element("strong", {}, game.title), element("small", {}, game.summary));
  return element("label", { className: "card game" }, input, svg("svg", { "aria-hidden": true }, [svg("g")]), words);
}

/** Draw each game's preview. One that fails to load is requested again the next time the lobby is shown. */
function drawPreviews() {
  form.querySelectorAll(".game svg").forEach((preview, index) => {
    if (preview.hasAttribute("viewBox")) return;
    const path = `/games/${encodeURIComponent(games[index].id)}/preview`;
    ask(path).then((drawing) => paintDrawing(preview, drawing), console.error);
  });
}

export async function showLobby(canResume, isWanted) {
  if (games === null) {
    const menu = await ask("/games");
    games = menu.games;
    byId("games").replaceChildren(...games.map((game) => card(game, game.id === menu.id)));
    form.elements.first.value = String(menu.first);
    // The command's own choices are part of the key, so that a server started with other flags ignores the stored ones.
    storedAs = `lobby ${JSON.stringify([menu.id, menu.first, games.map((game) => game.opponent)])}`;
    picked = JSON.parse(sessionStorage.getItem(storedAs)) ?? {};
    for (const [field, value] of Object.entries(picked)) {
      if (["game", "mode", "first"].includes(field)) form.elements[field].value = value;
    }
    listPlayers();
  }
  if (!isWanted()) return;
  showChoices();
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
  if (target.type !== "radio") return;
  picked[target.name] = target.value;
  sessionStorage.setItem(storedAs, JSON.stringify(picked));
  if (target.name === "game") listPlayers();
  showChoices();
});
