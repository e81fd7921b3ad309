// Keeps the reader's place in the URL, so that Back, a reload and a shared link all find it.

/** @typedef {Record<string, number>} Place */

// A notebook's frame has no address of its own, and must not touch the notebook's history.
const HAS_ADDRESS = location.protocol !== "about:";
// Browsers ignore a page that changes its address too often, so after a burst we slow down.
const BURST = 60;
const INTERVAL = 500; // milliseconds

/** @returns {Place} The whole numbers in the address, as in `#at=3&open=1`. */
export function readPlace() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  const whole = pairs.filter(([, value]) => /^\d+$/.test(value));
  return Object.fromEntries(whole.map(([name, value]) => [name, Number(value)]));
}

let allowance = BURST;
let counted = performance.now();
let timer = 0;
let latest = location.hash;

/**
 * @param {Place} place
 * @param {boolean} isNew Whether Back should return to the place before this one.
 */
export function keepPlace(place, isNew = false) {
  if (!HAS_ADDRESS) return;
  clearTimeout(timer);
  if (isNew) history.replaceState(null, "", latest);
  const pairs = Object.entries(place).map(([name, value]) => `${name}=${value}`);
  latest = `#${pairs.join("&")}`;
  allowance = Math.min(allowance + (performance.now() - counted) / INTERVAL, BURST);
  counted = performance.now();
  if (isNew) {
    history.pushState(null, "", latest);
  } else if (allowance >= 1) {
    allowance -= 1;
    history.replaceState(null, "", latest);
  } else {
    timer = setTimeout(() => history.replaceState(null, "", latest), INTERVAL);
  }
}

/**
 * Go to the place in the address, now and whenever the reader changes it.
 * @param {(place: Place) => void} go
 */
export function followPlace(go) {
  addEventListener("popstate", () => go(readPlace()));
  go(readPlace());
}
