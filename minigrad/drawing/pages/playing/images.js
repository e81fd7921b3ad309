// For images: a model's answer, its worst mistakes, its filters and its feature maps.

import { make } from "../shared/dom.js";
import { Chart } from "./chart.js";
import { Column } from "./examples.js";
import { attempt } from "./learner.js";
import { greatest, percent, short, whole } from "./numbers.js";
import { Pad } from "./pad.js";
import { nameOf, part, write } from "./parts.js";
import { tileRows } from "./tiles.js";

/**
 * @typedef {import("./parts.js").View} View
 * @typedef {import("./learner.js").Learner} Learner
 * @typedef {import("./examples.js").Examples} Examples
 */

const MOST_JUDGED = 512; // examples, among which the worst are looked for
const WORST = 8;
const MOST_BARS = 12;

/**
 * @param {import("./run.js").Run} run
 * @returns {Promise<View[]>}
 */
export async function imageViews(run) {
  const learners = run.learners.filter(({ views }) => views.images);
  if (!learners.length) return [];
  const pad = new Pad(run.shown.columns[0]);
  const verdicts = part("div", "verdicts");
  const element = part("section", "card", part("div", "beside small", pad.element, verdicts));
  /** @type {View[]} */
  const views = [{ element, draw: () => pad.draw() }];
  for (const learner of learners) {
    const { truth: written, hasMistakes } = learner.views.images;
    const truth = written && (await Column.read(written));
    const program = learner.programs.image;
    const look = () => {
      run.shown.feed(program, () => pad.picker.row).inputs[0].values.set(pad.image);
      return attempt(program);
    };
    const found = [answerView(learner, pad, truth, look)];
    if (hasMistakes) found.push(mistakesView(learner, pad, truth, run.shown));
    verdicts.append(...found.map((view) => view.element));
    const tiles = tileRows(program.result.tiles, innerWidth < 600 ? 8 : 16, false);
    const card = part("section", "card", nameOf(learner), tiles.element);
    card.hidden = !program.result.tiles.length;
    views.push(...found, { element: card, draw: () => look() && tiles.draw(), learner });
  }
  return views;
}

/**
 * @param {Learner} learner
 * @param {Pad} pad
 * @param {Column | null} truth
 * @param {() => unknown} look Runs the model on the pad's image.
 * @returns {View}
 */
function answerView(learner, pad, truth, look) {
  const { classes, shape } = learner.views.images;
  const { values } = learner.programs.image.result.answer;
  const [said, chart] = [make("span"), new Chart("chances", "The model’s answer")];
  const isOneClass = classes && !shape.length;
  const isImage = !classes && values.length === pad.image.length;
  chart.canvas.hidden = !isOneClass && !isImage;
  const draw = () => {
    if (!look()) return;
    chart.clear();
    if (isImage) return pad.paint(chart, values, 0, chart.height);
    if (!isOneClass)
      return write(
        said,
        `answers ${[...values.subarray(0, 4)].map((x) => short(x)).join(", ")}${values.length > 4 ? ", …" : ""}`,
      );
    const [best, right] = [
      greatest(values),
      pad.isDrawn ? undefined : truth?.rows[pad.picker.row][0],
    ];
    const verdict = right === undefined ? "" : right === best ? ": right" : `, but it is ${right}`;
    write(said, `answers ${best}, ${percent(values[best])} sure${verdict}`);
    const likeliest = [...values.keys()].sort((a, b) => values[b] - values[a]).slice(0, MOST_BARS);
    const [pitch, floor] = [chart.width / likeliest.length, chart.height - 19];
    likeliest
      .sort((a, b) => a - b)
      .forEach((label, k) => {
        const [left, height] = [(k + 0.1) * pitch, floor * values[label]];
        chart.box(left, 0, 0.8 * pitch, floor, "panel");
        chart.box(left, floor - height, 0.8 * pitch, height, "blue");
        const style = {
          bold: label === best,
          colour: label === best ? "ink" : "grey",
          room: pitch,
        };
        chart.text(String(label), (k + 0.5) * pitch, floor + 11, style);
      });
  };
  return {
    element: part("div", "", part("div", "heading", nameOf(learner), said), chart.canvas),
    draw,
    learner,
  };
}

/**
 * The wrong answers that a model is surest of; or, for values, those that are furthest off.
 * @param {Learner} learner
 * @param {Pad} pad
 * @param {Column} truth
 * @param {Examples} examples
 * @returns {View}
 */
function mistakesView(learner, pad, truth, examples) {
  const program = learner.programs.judge;
  const [count, chart] = [part("span", "note"), new Chart("mistakes", "The worst mistakes")];
  const judged = Math.min(examples.given, MOST_JUDGED);
  /** @type {{row: number, badness: number, label: string}[]} */
  let wrong = [];
  chart.canvas.onclick = (event) => {
    const found = wrong[Math.floor(chart.placeOf(event)[0] * WORST)];
    if (found) pad.picker.choose(found.row);
  };
  const draw = () => {
    wrong = [];
    for (let start = 0; start < judged; start += examples.batchSize) {
      if (!attempt(examples.feed(program, (i) => start + i))) return;
      const { answer, chance } = program.result;
      for (let i = 0; i < examples.batchSize && start + i < judged; i++) {
        const right = truth.rows[start + i];
        let off = 0;
        for (let k = 0; k < right.length; k++)
          off += Math.abs(answer.values[i * right.length + k] - right[k]) / right.length;
        const label = chance ? `${right[0]}→${answer.values[i]}` : short(off);
        if (off) wrong.push({ row: start + i, badness: chance ? chance.values[i] : off, label });
      }
    }
    const about = program.result.chance
      ? `true→answer; ${whole(wrong.length)} of ${whole(judged)} are wrong`
      : "mean error";
    write(count, about);
    const pitch = chart.clear().width / WORST;
    wrong
      .sort((a, b) => b.badness - a.badness)
      .slice(0, WORST)
      .forEach(({ row, label }, k) => {
        const side = Math.min(0.92 * pitch, chart.height - 19);
        pad.paint(chart, pad.images.rows[row], k * pitch, side);
        chart.text(label, k * pitch + side / 2, side + 11, { colour: "ink", room: pitch });
      });
  };
  const heading = part("div", "heading", make("b", "Worst mistakes"), count);
  return { element: part("div", "", heading, chart.canvas), draw, learner, rest: 500 };
}
