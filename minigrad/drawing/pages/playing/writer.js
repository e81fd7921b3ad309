// A language model writes as it learns. It draws the same random numbers each time, so the text
// changes only because the weights do.

import { make } from "../shared/dom.js";
import { askToDraw } from "./chart.js";
import { attempt } from "./learner.js";
import { nameOf, part, write } from "./parts.js";

/** @typedef {{tokens: string[], words: boolean, spaceBefore: boolean[], spaceAfter: boolean[]}} Vocabulary */

const LENGTH = { letters: 400, words: 80 };

/**
 * @param {import("./run.js").Run} run
 * @returns {Promise<import("./parts.js").View[]>}
 */
export async function writerViews(run) {
  const learners = run.learners.filter(({ views }) => views.writer);
  if (!learners.length) return [];
  const prompt = Object.assign(make("input"), { type: "text", maxLength: 100, oninput: askToDraw });
  prompt.onkeydown = (event) => event.stopPropagation(); // these keys are text, not commands
  const heat = Object.assign(make("input"), { type: "range", max: "1.5", step: "0.1" });
  Object.assign(heat, { value: "0.6", oninput: askToDraw });
  const degrees = make("b");
  const settings = [
    part("label", "", "Start with", prompt),
    part("label", "", "Temperature", heat, degrees),
  ];

  return learners.map((learner, place) => {
    /** @type {Vocabulary} */
    const vocabulary = learner.views.writer;
    const program = learner.programs.write;
    const [start, rest] = [make("b"), make("span")];
    const heading = part("div", "heading", nameOf(learner), ...(place ? [] : settings));
    const text = part("p", `writing${learners.length > 1 ? " brief" : ""}`, start, rest);
    const draw = () => {
      const given = encode(prompt.value, vocabulary);
      const length = given.length + LENGTH[vocabulary.words ? "words" : "letters"];
      program.inputs[1].values[0] = Number(heat.value);
      /** @type {number[]} */
      const ids = [];
      while (ids.length < length) {
        program.inputs[0].values[0] = given[ids.length] ?? -1; // at -1 the model chooses
        if (!attempt(program)) return;
        ids.push(program.result.values[0]);
      }
      const pieces = decode(ids, vocabulary);
      write(degrees, Number(heat.value).toFixed(1));
      write(start, pieces.slice(0, given.length).join(""));
      write(rest, pieces.slice(given.length).join(""));
    };
    return { element: part("section", "card", heading, text), draw, learner, rest: 700 };
  });
}

/**
 * The ids of the tokens that the model knows.
 * @param {string} text
 * @param {Vocabulary} vocabulary
 */
function encode(text, { tokens, words }) {
  const pieces = words ? (text.match(/[\p{L}\p{M}\p{N}_'’]+|\S/gu) ?? []) : [...text];
  return pieces.map((piece) => tokens.indexOf(piece)).filter((id) => id >= 0);
}

/**
 * @param {number[]} ids
 * @param {Vocabulary} vocabulary
 */
function decode(ids, { tokens, spaceBefore, spaceAfter }) {
  return ids.map((id, i) => (spaceAfter[ids[i - 1]] && spaceBefore[id] ? " " : "") + tokens[id]);
}
