// Reading a number as a student types it, as teaching/exercises/typed.py does.

/** @typedef {{value: number, decimals: number, digits: number}} Typed */

const DECIMAL = "[-+]?(?:[0-9]+\\.?[0-9]*|\\.[0-9]+)(?:e[-+]?[0-9]{1,3})?";
const NUMBER = new RegExp(`^(${DECIMAL})(?:/(${DECIMAL}))?$`);
const ODD = "−–—‐,E⁄⁻⁰¹²³⁴⁵⁶⁷⁸⁹";
const PLAIN = "----.e/-0123456789";

/**
 * The number, and how many decimals and significant digits it has; or null if it is no number.
 * @param {string} text
 * @returns {Typed | null}
 */
export function read(text) {
  const tight = text.trim().replace(/(?<![0-9.,\s])\s+|\s+(?![0-9.,\s])/g, "");
  const letters = [...tight.replace(/[×x*·]10(?:\^|\*\*|(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]))/, "e")];
  const found = NUMBER.exec(letters.map((c) => PLAIN[ODD.indexOf(c)] ?? c).join(""));
  const value = found ? Number(found[1]) / Number(found[2] ?? 1) : NaN;
  if (!found || !Number.isFinite(value)) return null;
  if (found[2]) return { value, decimals: 17, digits: 17 };
  const [mantissa, power = 0] = found[1].split("e");
  const decimals = Math.max((mantissa.split(".")[1] ?? "").length - Number(power), 0);
  return { value, decimals, digits: mantissa.replace(/\D/g, "").replace(/^0+/, "").length };
}
