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

/**
 * @param {import("./run.js").Run} run
 * @returns {Promise<View[]>}
 */
export async function sequenceViews(run) {
  const learners = run.learners.filter(({ views }) => views.sequence);
  if (!learners.length) return [];
  const reading = await Reading.of(run.shown, learners[0].views.sequence);
  const count = learners.flatMap(({ programs }) => programs.sequence.result.loops).length;
  const cards = learners.map((learner) => {
    const program = learner.programs.sequence;
    /** @type {{loops: Loop[], answer: Tensor, chance?: Tensor}} */
    const { loops, answer, chance } = program.result;
    const hasRoom = count === 1 && !learner.views.writer;
    const rows = loops.flatMap((loop) => rowsOf(loop, reading, hasRoom, loops.length > 1));
    if (reading.isStepwise || !rows.length) {
      const strip = new Strip("answers", "The answer at each step", reading.steps);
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
    return {
      element: part("section", `card timed${hasRoom ? " roomy" : ""}`, ...cells),
      draw,
      learner,
    };
  });
  const scale = part(
    "span",
    "",
    "Values: −1 ",
    part("i", "scale"),
    " 1. A gate is shut at 0, and open at 1.",
  );
  const legend = part("div", "legend note", make("span", "One column for each time step"), scale);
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
  const keeper = Math.max(
    0,
    gates.findIndex((gate) => gate.keeps),
  );
  const rows = hasRoom
    ? [
        ...states.map((state) => gradientRow([state], 0, loop, reading)),
        ...[...gates, ...states].map((signal) => valuesRow([signal], 0, gates.includes(signal))),
      ]
    : [
        gradientRow([...states, ...gates], states.length - 1, loop, reading),
        valuesRow([...gates, ...states], keeper, false),
      ];
  if (isNamed) rows[0].side.append(make("b", loop.name));
  return rows;
}

/**
 * A signal's name, which is a menu if there are several.
 * @param {string} meaning
 * @param {Signal[]} signals
 * @param {number} first
 */
function choice(meaning, signals, first) {
  if (signals.length === 1) return { label: make("b", signals[0].name), chosen: () => signals[0] };
  const label = menu(
    meaning,
    signals.map(({ name }) => name),
    first,
  );
  return { label, chosen: () => signals[label.selectedIndex] };
}

/**
 * @param {Signal[]} signals
 * @param {number} first
 * @param {Loop} loop
 * @param {Reading} reading
 * @returns {Row}
 */
function gradientRow(signals, first, loop, reading) {
  const { label, chosen } = choice("Whose gradient to show", signals, first);
  const steps = signals[0].gradient.shape[0];
  const strip = new Strip("bars", "The gradient that reaches each step", steps);
  const [title, remark] = [
    part("span", "gradient", "Gradient reaching ", label, " (log scale)"),
    part("span", "note"),
  ];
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
  const side = part("div", "side value", label, part("span", "note", "a row for each unit"));
  if (bars) side.append(part("span", "gradient", "and its gradient"));
  return { side, body: bars ? [heat.canvas, bars.canvas] : [heat.canvas], draw };
}
