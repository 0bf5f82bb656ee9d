// What every part of the page shares. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function complain(message) {
  byId("problem").hidden = !message;
  byId("problem").textContent = message ? `${capitalised(message)}.` : "";
}

/** GET, or POST if there is a body. A refusal is thrown, with its HTTP `status`. */
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api${path}`, body ? post : {}).catch(() => {
    throw new Error("the server doesn't answer: check that coin-envs play is still running");
  });
  const answer = await response.json().catch(() => ({ error: "the server failed; its terminal says why" }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
