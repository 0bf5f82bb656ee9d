// Which match is this tab's. A duplicated tab gets a copy of the session's storage, so a lock says who has the match.

const STORED_AS = "sitting";
const RELOAD_MS = 700; // A page that is being reloaded may hold its lock for a moment

let release = null;

/** Resolves to whether this tab now has the match to itself. */
function lock(key) {
  if (!navigator.locks) return Promise.resolve(true);
  return new Promise((resolve) => {
    const hold = () => {
      resolve(true);
      return new Promise((end) => (release = end));
    };
    navigator.locks.request(key, { signal: AbortSignal.timeout(RELOAD_MS) }, hold).catch(() => resolve(false));
  });
}

/** Make a match this tab's, or with null have none. */
export function keep(key) {
  if (key === sessionStorage.getItem(STORED_AS)) return;
  release?.();
  if (key === null) return sessionStorage.removeItem(STORED_AS);
  sessionStorage.setItem(STORED_AS, key);
  lock(key);
}

export const keptKey = () => sessionStorage.getItem(STORED_AS);

/** At the page's start. Resolves to false, and lets the match go, if another tab has it. */
export async function reclaim() {
  if (keptKey() === null || (await lock(keptKey()))) return true;
  keep(null);
  return false;
}
