// Requests to the server, and the banner that tells of their failure for as long as it holds.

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

/** Show an error. If the server didn't answer, wait until it does, and then take the banner away and call `retry`. */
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

// Any other banner is about the user's last action, so it goes with the next.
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

/** GET, or POST if there is a body. A refusal is thrown, with its HTTP `status`. */
export const ask = async (path, body) => (await send(path, body)).json();

/** Save a record under the name that the server gives it. */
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
