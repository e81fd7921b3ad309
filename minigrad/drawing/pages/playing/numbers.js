// Writing numbers, and finding their range.

/**
 * @param {number} x
 * @param {number} digits
 */
export function short(x, digits = 2) {
  if (!Number.isFinite(x)) return "–";
  const size = Math.abs(x);
  const isPlain = size === 0 || (size >= 0.9999e-4 && size < 1e6);
  const rounded = Number(x.toPrecision(digits));
  return (isPlain ? String(rounded) : rounded.toExponential()).replace("+", "").replace(/-/g, "−");
}

const COMMAS = new Intl.NumberFormat("en");

/** @param {number} n */
export function whole(n) {
  return COMMAS.format(n);
}

/** @param {number} share */
export function percent(share) {
  return Number.isFinite(share) ? `${Math.round(100 * share)}%` : "–";
}

/**
 * The least and the greatest of the finite values; or zeros, if there are none.
 * @param {ArrayLike<number>} values
 */
export function range(values) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < values.length; i++) {
    if (!Number.isFinite(values[i])) continue;
    low = Math.min(low, values[i]);
    high = Math.max(high, values[i]);
  }
  return low <= high ? [low, high] : [0, 0];
}

/**
 * The greatest size among the values, but never 0.
 * @param {ArrayLike<number>} values
 */
export function reach(values) {
  return Math.max(...range(values).map(Math.abs)) || 1;
}

/**
 * The place of the greatest value.
 * @param {ArrayLike<number>} values
 */
export function greatest(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

/**
 * Round numbers from `low` to `high`, at most about so many.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 * @param {number} finest
 */
export function ticks(low, high, most, finest = 0) {
  const rough = Math.max((high - low) / most, finest) || 1;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * ([1, 2, 5].find((k) => k * unit >= rough) ?? 10);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, k) => (first + k) * gap);
}
