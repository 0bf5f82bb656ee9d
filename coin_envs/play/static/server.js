// Sends requests to the server, and shows their errors in a banner.

import { byId, capitalised, element } from "./page.js";

const RETRY_MS = 3000;
const GONE = [404, 410];

const banner = byId("problem");
let isOffline = false;
let retryTimer = null;
let afterReconnecting = null;

export const isGone = (error) => GONE.includes(error.status);

export function announce(message) {
  banner.textContent = message ? `${capitalised(message)}.` : "";
  banner.hidden = !message;
}

/** Show an error. If the server is unreachable, poll it until it answers, then hide the banner and call `retry`. */
export function complain(error, retry = null) {
  announce(error.message);
  isOffline = Boolean(error.isOffline);
  if (!isOffline) return;
  afterReconnecting = retry ?? afterReconnecting;
  retryTimer ??= setTimeout(probe, RETRY_MS);
}

async function probe() {
  const isBack = await send("/games").then(
    () => true,
    (error) => !error.isOffline,
  );
  retryTimer = isBack ? null : setTimeout(probe, RETRY_MS);
  if (!isBack) return;
  const retry = afterReconnecting;
  afterReconnecting = null;
  retry?.();
}

// Unless the server is unreachable, the banner is about the user's last action, so the next action hides it.
for (const type of ["click", "keydown"]) addEventListener(type, () => isOffline || announce(null), true);

async function send(path, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: sent };
  const response = await fetch(`/api${path}`, body ? post : {}).catch(() => {
    const message = "the server doesn't answer: check that coin-envs is still running";
    throw Object.assign(new Error(message), { isOffline: true });
  });
  if (isOffline) announce(null);
  isOffline = false;
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? "the server failed; its terminal says why"), { status: response.status });
}

/** Send a GET request, or a POST if there is a body, and return the JSON. A thrown error has the HTTP `status`. */
export const ask = async (path, body) => (await send(path, body)).json();

/** Download a game record, under the file name that the server gives it. */
export async function download(path) {
  try {
    const response = await send(path);
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    error.message = `the record was not saved: ${error.message}`;
    complain(error);
  }
}
