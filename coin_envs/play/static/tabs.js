// Tracks which match belongs to this tab. A duplicated tab gets a copy of sessionStorage, so a Web Lock decides which
// of the two tabs owns the match.

const STORED_AS = "match";
const RETRY_MS = [0, 200, 500]; // The page that this one replaces may still hold its lock for a moment.

let release = null;

/**
 * Take a match's lock, and hold it until `release` is called. Resolves to true once it is held or, with the option
 * `ifAvailable`, to false if another tab has it.
 */
function lock(key, options = {}) {
  if (!navigator.locks) return Promise.resolve(true);
  const held = new Promise((end) => (release = end));
  return new Promise((resolve) => {
    const hold = (granted) => {
      resolve(granted !== null);
      return granted && held;
    };
    navigator.locks.request(key, options, hold).catch(() => resolve(true)); // The browser may have locks disabled.
  });
}

/** Make the match with this key belong to this tab. With null, give up the current match. */
export function keep(key) {
  if (key === sessionStorage.getItem(STORED_AS)) return;
  release?.();
  if (key === null) return sessionStorage.removeItem(STORED_AS);
  sessionStorage.setItem(STORED_AS, key);
  lock(key);
}

export const keptKey = () => sessionStorage.getItem(STORED_AS);

/** Take back this tab's match when the page loads. If another tab has it, forget it and resolve to false. */
export async function reclaim() {
  if (keptKey() === null) return true;
  if (performance.getEntriesByType("navigation")[0]?.type === "reload") {
    lock(keptKey()); // After a reload the match is certainly this tab's, even if the old page still holds the lock.
    return true;
  }
  for (const pause of RETRY_MS) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (await lock(keptKey(), { ifAvailable: true })) return true;
  }
  keep(null);
  return false;
}
