// Marks an exercise in the browser, as typed.py and marking.py do. The formulas, and the slips of
// each, come from Python as data: this file knows nothing about networks.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const terms = data.terms;
const sections = [...document.querySelectorAll(".step")];
const entries = data.steps.flat().map((place) => terms[place]);
const boxes = [...document.querySelectorAll(".step input")];

// The keys of a pocket calculator.
const TESTS = {
  equal: (a, b) => +(Math.abs(a - b) < 1e-9), not_equal: (a, b) => +(Math.abs(a - b) >= 1e-9),
  less: (a, b) => +(a < b), less_equal: (a, b) => +(a <= b),
  greater: (a, b) => +(a > b), greater_equal: (a, b) => +(a >= b),
};
const KEYS = {
  ...TESTS,
  add: (...x) => x.reduce((a, b) => a + b), subtract: (a, b) => a - b, negative: (x) => -x,
  multiply: (...x) => x.reduce((a, b) => a * b), divide: (a, b) => a / b, reciprocal: (x) => 1 / x,
  power: Math.pow, square: (x) => x * x, sqrt: Math.sqrt, abs: Math.abs, sign: Math.sign,
  exp: Math.exp, expm1: Math.expm1, log: Math.log, log1p: Math.log1p, identity: (x) => x,
  sin: Math.sin, cos: Math.cos, tan: Math.tan, tanh: Math.tanh, relu: (x) => Math.max(x, 0),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
  maximum: Math.max, minimum: Math.min, clip: (x, low, high) => Math.min(Math.max(x, low), high),
  argmin: (...x) => x.indexOf(Math.min(...x)) + 1,
};
const compute = (op, values) => (op ? KEYS[op](...values) : NaN);

function exactly(term) {
  if (term.of) return compute(term.op, term.of.map((place) => exactly(terms[place])));
  return "constant" in term ? Number(term.constant) : term.value;
}
for (const entry of entries) entry.value ??= exactly(terms[entry.formula]);

// A typed number: null for a blank, and NaN as its value if it cannot be read.
const DECIMAL = "[-+]?(?:[0-9]+\\.?[0-9]*|\\.[0-9]+)(?:e[-+]?[0-9]{1,3})?";
function read(text) {
  if (!text.trim()) return null;
  const odd = "−–—‐,E⁄⁻⁰¹²³⁴⁵⁶⁷⁸⁹", plain = "----.e/-0123456789";
  text = text.trim().replace(/(?<![0-9.,\s])\s+|\s+(?![0-9.,\s])/g, "");
  text = text.replace(/[×x*·]10(?:\^|\*\*|(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]))/, "e");
  text = [...text].map((c) => plain[odd.indexOf(c)] ?? c).join("");
  const found = text.match(`^(${DECIMAL})(?:/(${DECIMAL}))?$`);
  const value = found ? found[1] / (found[2] ?? 1) : NaN;
  if (!Number.isFinite(value)) return { value: NaN };
  if (found[2]) return { value, decimals: 17, digits: 17 };
  const [mantissa, power = 0] = found[1].split("e");
  const decimals = Math.max((mantissa.split(".")[1] ?? "").length - power, 0);
  return { value, decimals, digits: mantissa.replace(/\D/g, "").replace(/^0+/, "").length };
}

function rounding(value, unit) {
  const remainder = Math.abs(value) % unit;
  return Math.min(remainder, unit - remainder) > 1e-9 * unit ? unit / 2 : 0;
}

const agrees = (value, expected, unit) =>
  Math.abs(value - expected.value) <= Math.max(0.99 * unit, 0.5 * unit + (expected.spread || 0));

const uses = (term, wanted) =>
  term.of ? term.of.some((place) => uses(terms[place], wanted)) : wanted.has(term);

class Marker {
  constructor(given) {
    this.given = given;
    const written = [...given.values()].map((x) => x.decimals).sort((a, b) => a - b);
    const median = written[(written.length - 1) >> 1] ?? 0;
    this.usual = Math.min(Math.max(median, data.fewest), data.asked);
    this.known = new Map(entries.map((x) => [x, { value: (given.get(x) ?? x).value, spread: 0 }]));
    this.spoiled = new Set();
  }

  unit(x) {
    const isShort = x.decimals < 1 || x.digits < 2 || (x.decimals < data.fewest && x.digits < 3);
    const decimals = isShort ? Math.max(x.decimals, this.usual) : x.decimals;
    const threeDigits = x.value ? x.decimals - x.digits + 3 : 0;
    return 10 ** -Math.min(decimals, Math.max(data.asked, threeDigits));
  }

  estimate(term, unit) {
    if ("constant" in term) return { value: Number(term.constant), spread: 0 };
    if (!term.of) {
      const spread = rounding(term.value, 10 ** -data.asked);
      return this.known.get(term) ?? { value: term.value, spread };
    }
    const parts = term.of.map((place) => this.estimate(terms[place], unit));
    const values = parts.map((part) => part.value);
    const value = compute(term.op, values);
    let spread = 0;
    parts.forEach((part, i) => {
      if (term.op === "add" || term.op === "subtract") {
        spread += part.spread + (terms[term.of[i]].of ? rounding(part.value, unit) : 0);
      } else if (part.spread && !(term.op in TESTS)) {
        const moved = values.map((x, j) => (i === j ? x + part.spread : x));
        spread += Math.abs(compute(term.op, moved) - value);
      }
    });
    return { value, spread };
  }

  entry(entry) {
    const x = this.given.get(entry), formula = terms[entry.formula];
    const unit = x ? this.unit(x) : 10 ** -this.usual;
    let expected = this.estimate(formula, unit);
    if (Number.isNaN(expected.value)) expected = { value: entry.value, spread: 2 * unit };
    const afterAMistake = uses(formula, this.spoiled);
    let verdict = "wrong", spread = unit / 2;
    if (!x) {
      [verdict, spread] = ["missing", expected.spread + rounding(expected.value, unit)];
    } else if (agrees(x.value, entry, unit)) {
      [verdict, spread] = ["right", Math.abs(x.value - entry.value)];
    } else if (agrees(x.value, expected, unit)) {
      [verdict, spread] = [afterAMistake ? "follows" : "right", Math.abs(x.value - expected.value)];
    }
    this.known.set(entry, { value: (x ?? expected).value, spread });
    if (verdict === "wrong" || (afterAMistake && verdict !== "right")) this.spoiled.add(entry);
    if (verdict !== "wrong") return { verdict, comment: data.verdicts[verdict] };
    const comment = `${entry.symbol} is wrong. ${data.comments[this.slip(entry, x)] ?? ""}`;
    return { verdict, comment: comment.trim() };
  }

  slip(entry, x) {
    const unit = this.unit(x);
    let best = null, least = Infinity;
    for (const [slip, place] of entry.slips) {
      const estimate = this.estimate(terms[place], unit), gap = Math.abs(x.value - estimate.value);
      if (agrees(x.value, estimate, unit) && gap < least - 1e-9) [best, least] = [slip, gap];
    }
    const isRounded = x.decimals && Math.abs(x.value - entry.value) <= 0.5 * 10 ** -x.decimals;
    return best ?? (isRounded ? "rounding" : null);
  }
}

function check() {
  const typed = entries.map((entry, i) => [entry, read(boxes[i].value)]);
  const marker = new Marker(new Map(typed.filter(([, x]) => x && !Number.isNaN(x.value))));
  const marks = new Map(typed.map(([entry, x], i) => {
    let mark = marker.entry(entry);
    if (x && Number.isNaN(x.value)) {
      mark = { verdict: "wrong", comment: `'${boxes[i].value}' cannot be read as a number.` };
    }
    boxes[i].setAttribute("aria-invalid", mark.verdict === "wrong");
    return [entry, mark];
  }));
  const rank = (mark) => Object.keys(data.verdicts).indexOf(mark.verdict);
  data.steps.forEach((places, i) => {
    const all = places.map((place) => marks.get(terms[place]));
    const worst = all.reduce((a, b) => (rank(b) > rank(a) ? b : a));
    sections[i].dataset.verdict = worst.verdict;
    sections[i].querySelector(".comment").textContent = worst.comment;
  });
  summarise();
}

function summarise() {
  const having = (...verdicts) => sections.filter((x) => verdicts.includes(x.dataset.verdict));
  const [first] = having("wrong"), earned = having("right", "follows").length;
  const end = first ? `The first wrong step is ${first.dataset.symbol}.` : "Nothing is wrong.";
  const text = `${earned} of ${sections.length} steps earn their mark. ${end}`;
  document.getElementById("result").textContent = earned === sections.length && !first ? "All right." : text;
  first?.scrollIntoView({ block: "nearest" });
}

function reveal(event) {
  const [next, ...later] = document.querySelectorAll(".working[hidden]");
  next.hidden = false;
  next.scrollIntoView({ block: "nearest" });
  if (!later.length) {
    event.target.disabled = true;
    document.getElementById("figure")?.removeAttribute("hidden");
  }
}

document.getElementById("check").addEventListener("click", check);
document.getElementById("reveal")?.addEventListener("click", reveal);
for (const box of boxes) box.addEventListener("keydown", (event) => event.key === "Enter" && check());
