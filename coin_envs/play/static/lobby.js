// Choosing the game, the opponent and who starts.

import { ask, byId, element } from "./page.js";
import { paintDrawing, svg } from "./shapes.js";

const form = byId("lobby");
let filled = null;

const radio = (name, value, checked) => element("input", { type: "radio", name, value, checked });

function listOpponents(game) {
  const kept = new FormData(form).get("opponent");
  const chosen = form.dataset.picked && game.opponents.includes(kept) ? kept : game.opponent;
  byId("opponents").replaceChildren(
    ...game.opponents.map((name) =>
      element("label", { title: name }, radio("opponent", name, name === chosen), element("span", {}, name)),
    ),
  );
}

function card(game, isChosen) {
  const preview = svg("svg", { viewBox: "0 0 640 720", "aria-hidden": true });
  ask(`/games/${game.id}/preview`).then((drawing) => paintDrawing(preview, drawing), console.error);
  const input = radio("game", game.id, isChosen);
  input.addEventListener("change", () => listOpponents(game));
  const words = element("span", {}, element("strong", {}, game.title), element("small", {}, game.summary));
  return element("label", { className: "card game" }, input, preview, words);
}

async function fill() {
  const { games, id, first } = await ask("/games");
  byId("games").replaceChildren(...games.map((game) => card(game, game.id === id)));
  listOpponents(games.find((game) => game.id === id));
  form.elements.first.value = String(first);
  byId("opponents").addEventListener("change", () => (form.dataset.picked = "yes"));
}

export const prepareLobby = () => (filled ??= fill());

export function choices() {
  const values = new FormData(form);
  return { id: values.get("game"), opponent: values.get("opponent"), first: JSON.parse(values.get("first")) };
}
