// Backpropagation through time, live: the gradient that reaches each step's states and gates.

import { make } from "../shared/dom.js";
import { attempt } from "./learner.js";
import { short, whole } from "./numbers.js";
import { menu, nameOf, part, write } from "./parts.js";
import { Reading } from "./reading.js";
import { Strip } from "./strips.js";

/**
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Tensor} Tensor
 * @typedef {import("./parts.js").View} View
 * @typedef {{name: string, values: Tensor, gradient: Tensor, keeps?: boolean}} Signal
 * @typedef {{name: string, isBackwards?: boolean, states: Signal[], gates: Signal[]}} Loop
 * @typedef {{side: HTMLElement, body: HTMLElement[], draw: () => void}} Row
 */

const MOST_ROWS = 7;

/**
 * @param {import("./run.js").Run} run
 * @returns {Promise<View[]>}
 */
export async function sequenceViews(run) {
  const learners = run.learners.filter(({ views }) => views.sequence);
  if (!learners.length) return [];
  /** @type {Loop[]} */
  const all = learners.flatMap(({ programs }) => programs.sequence.result.loops);
  const signals = all.flatMap(({ states, gates }) => [...states, ...gates]);
  const lengths = signals.map(({ gradient }) => gradient.shape[0]);
  const reading = await Reading.of(run.shown, learners[0].views.sequence, lengths);
  const cards = learners.map((learner) => {
    const program = learner.programs.sequence;
    /** @type {{loops: Loop[], answer: Tensor, chance?: Tensor}} */
    const { loops, answer, chance } = program.result;
    const hasRoom = all.length === 1 && signals.length <= MOST_ROWS && !learner.views.writer;
    const rows = loops.flatMap((loop) => rowsOf(loop, reading, hasRoom, loops.length > 1));
    if (reading.isStepwise || !rows.length) {
      const strip = new Strip("answers", "The answer at each step", answer.shape[1]);
      const draw = () => reading.isStepwise && reading.drawAnswers(strip.clear(), answer.values);
      rows.unshift({ side: part("div", "side"), body: [strip.canvas], draw });
    }
    const said = part("span", "said");
    rows[0].side.prepend(nameOf(learner), said);
    const cells = rows.flatMap(({ side, body }) => [side, part("div", "body", ...body)]);
    const draw = () => {
      if (!attempt(run.shown.feed(program, () => reading.picker.row))) return;
      write(said, reading.inWords(answer.values, chance?.values));
      for (const row of rows) row.draw();
    };
    const element = part("section", hasRoom ? "card timed roomy" : "card timed", ...cells);
    return { element, draw, learner };
  });
  const scale = part("span", "", "Values: −1 ", part("i", "scale"), " 1. A gate at 0 is shut.");
  const layout = make("span", "A column for each time step, a row for each unit");
  const legend = part("div", "legend note", layout, scale);
  return [reading.view(), ...cards, { element: legend, draw() {} }];
}

/**
 * With room, each state and gate has a row. Without, menus choose one state and one gate.
 * @param {Loop} loop
 * @param {Reading} reading
 * @param {boolean} hasRoom
 * @param {boolean} isNamed
 * @returns {Row[]}
 */
function rowsOf(loop, reading, hasRoom, isNamed) {
  const { states, gates } = loop;
  if (!states.length) return [];
  const keeper = gates.findIndex((gate) => gate.keeps);
  const title = isNamed ? `${loop.name}: gradient reaching ` : "Gradient reaching ";
  return hasRoom
    ? [
        ...states.map((state) => gradientRow(title, [state], 0, loop, reading)),
        ...[...gates, ...states].map((signal) => valuesRow([signal], 0, gates.includes(signal))),
      ]
    : [
        gradientRow(title, [...states, ...gates], states.length - 1, loop, reading),
        valuesRow([...gates, ...states], Math.max(0, keeper), false),
      ];
}

/**
 * A signal's name, which is a menu if there are several.
 * @param {string} meaning
 * @param {Signal[]} signals
 * @param {number} first
 */
function choice(meaning, signals, first) {
  if (signals.length === 1) return { label: make("b", signals[0].name), chosen: () => signals[0] };
  const names = signals.map(({ name }) => name);
  const label = menu(meaning, names, first);
  return { label, chosen: () => signals[label.selectedIndex] };
}

/**
 * @param {string} words
 * @param {Signal[]} signals
 * @param {number} first
 * @param {Loop} loop
 * @param {Reading} reading
 * @returns {Row}
 */
function gradientRow(words, signals, first, loop, reading) {
  const { label, chosen } = choice("Whose gradient to show", signals, first);
  const steps = signals[0].gradient.shape[0];
  const strip = new Strip("bars", "The gradient that reaches each step", steps);
  const title = part("span", "gradient", words, label, " (log scale)");
  const remark = part("span", "note remark");
  const draw = () => {
    const sizes = chosen().gradient.values;
    const marked = steps === reading.steps ? reading.marked : [];
    strip.clear().shade(marked);
    strip.gradient(sizes);
    // Compare the step that was read first with the one that was read last, leaving out padding.
    const reached = [...sizes.keys()].filter((t) => sizes[t] > 0);
    if (loop.isBackwards) for (const list of [reached, marked]) list.reverse();
    const [far, near] = [marked[0] ?? reached[0], reached[reached.length - 1]];
    write(remark, far === near || near === undefined ? "" : compared(sizes, far, near));
  };
  return {
    side: part("div", "side"),
    body: [part("div", "heading", title, remark), strip.canvas],
    draw,
  };
}

/**
 * @param {Tensor["values"]} sizes
 * @param {number} far
 * @param {number} near
 */
function compared(sizes, far, near) {
  const ratio = sizes[far] / sizes[near];
  const isFraction = 1e-6 < ratio && ratio < 0.1;
  const share = isFraction
    ? `1/${whole(Number((1 / ratio).toPrecision(2)))} of`
    : `${short(ratio)}×`;
  return `t = ${far + 1} gets ${share} what t = ${near + 1} gets`;
}

/**
 * @param {Signal[]} signals
 * @param {number} first
 * @param {boolean} withGradient
 * @returns {Row}
 */
function valuesRow(signals, first, withGradient) {
  const { label, chosen } = choice("Whose values to show", signals, first);
  const steps = signals[0].gradient.shape[0];
  const heat = new Strip("heat", "The value of each unit at each step", steps);
  const bars = withGradient ? new Strip("low", "The gradient that reaches it", steps) : null;
  const draw = () => {
    heat.clear().heat(chosen().values.values, 0, heat.height);
    bars?.clear().gradient(chosen().gradient.values);
  };
  const below = bars ? part("span", "gradient", "its gradient") : part("span", "note", "values");
  const side = part("div", "side value", label, below);
  return { side, body: bars ? [heat.canvas, bars.canvas] : [heat.canvas], draw };
}
