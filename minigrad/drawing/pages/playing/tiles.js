// Rows of small pictures: units' maps, filters and feature maps.

import { make } from "../shared/dom.js";
import { Chart, signed } from "./chart.js";
import { reach } from "./numbers.js";
import { part } from "./parts.js";

/**
 * @typedef {import("../../../compiler/backends/wasm/machine.js").Tensor} Tensor
 * @typedef {{name: string, about: string, count: number, pictures: Tensor}} Tiles
 */

const GAP = 0.08; // of a tile's width

/**
 * @param {Tiles[]} rows What a program fills in at each run.
 * @param {number} across The tiles in a line.
 * @param {boolean} isSmooth
 */
export function tileRows(rows, across, isSmooth) {
  const element = part("div", "tiles");
  const drawings = rows.map(({ name, about, count, pictures }) => {
    const [shown, height, width] = pictures.shape;
    const lines = Math.ceil(shown / across);
    const chart = new Chart("", `${name}: ${about}`);
    chart.canvas.style.aspectRatio = `${across} / ${lines}`;
    const note = part(
      "span",
      "note",
      `${shown < count ? `${shown} of ` : ""}${count} ${about}${count === 1 ? "" : "s"}`,
    );
    element.append(part("div", "", part("div", "label", make("b", name), note), chart.canvas));
    return () => {
      const { values } = pictures;
      const [colourOf, most, pitch] = [signed(), reach(values), chart.clear().width / across];
      const cell = (pitch * (1 - GAP)) / Math.max(width, height);
      for (let k = 0; k < shown; k++) {
        const box = [
          (k % across) * pitch,
          Math.floor(k / across) * pitch,
          cell * width,
          cell * height,
        ];
        /** @type {(row: number, column: number) => import("./chart.js").Rgb} */
        const colourAt = (row, column) =>
          colourOf(values[(k * height + row) * width + column] / most);
        chart.cells(box, height, width, colourAt, isSmooth);
      }
    };
  });
  const draw = () => {
    for (const drawing of drawings) drawing();
  };
  return { element, draw };
}
