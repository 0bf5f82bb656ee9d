// Which match is this tab's. A duplicated tab gets a copy of the session's storage, so a lock says who has the match.

const STORED_AS = "match";
const RETRY_MS = [0, 200, 500]; // The page that this one replaces may hold its lock for a moment

let release = null;

/** Hold a match's lock until `release`. Resolves once it is held, or with `ifAvailable` to false if it is taken. */
function lock(key, options = {}) {
  if (!navigator.locks) return Promise.resolve(true);
  const held = new Promise((end) => (release = end));
  return new Promise((resolve) => {
    const hold = (granted) => {
      resolve(granted !== null);
      return granted && held;
    };
    navigator.locks.request(key, options, hold).catch(() => resolve(true)); // Locks may be switched off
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
  if (keptKey() === null) return true;
  if (performance.getEntriesByType("navigation")[0]?.type === "reload") {
    lock(keptKey()); // The match is surely this tab's, though the old page may not have let go yet
    return true;
  }
  for (const pause of RETRY_MS) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (await lock(keptKey(), { ifAvailable: true })) return true;
  }
  keep(null);
  return false;
}
