// The stepper: goes through a show, opens the shows inside it, and keeps the reader's place.

/** @import { Place } from "../shared/place.js" */
/** @import { MarkedShow, Sight, SlideShow, Spot } from "./show.js" */

import { makeRoom, say } from "../shared/caption.js";
import { command } from "../shared/commands.js";
import { startControls } from "../shared/controls.js";
import { figureFrom, read, unpack } from "../shared/data.js";
import { byId, clamp, setText } from "../shared/dom.js";
import { followPlace, keepPlace } from "../shared/place.js";
import { stage } from "../shared/viewport.js";
import { Marked } from "./marked.js";
import { bringIntoSight } from "./pins.js";
import { Slides } from "./slides.js";
import { opens } from "./spots.js";
import { hideTip, openValues, showTip, showValues, valuesAreOpen } from "./values.js";

const LONGEST_LABEL = 12; // letters for which the Open button has room on a phone

/** @type {{show: MarkedShow | SlideShow, pool: string[]}} */
const data = read("data");
/** @type {Promise<{insides: (MarkedShow | SlideShow)[], pool: string[]}>} */
const packed = unpack("packed");
const { player, viewport } = startControls(go, 1);

const main =
  "figure" in data.show
    ? new Marked(data.show, /** @type {SVGSVGElement} */ (stage.querySelector("svg")), viewport)
    : new Slides(data.show, data.pool, viewport);
/** The spots that open, in the order of their shows. */
const doors = data.show.spots.filter(opens);

let show = main;
/** @type {Place} `at` is the main show's moment. While door `open` is open, `in` is its own. */
let place = { at: 0 };
/** @type {Sight} */
let sight;
/** @type {Spot | undefined} The spot that the reader has chosen since the last step. */
let chosen;

// Moving

/** @param {number} moment */
function go(moment) {
  place[show === main ? "at" : "in"] = moment;
  chosen = undefined;
  draw();
  keepPlace(place);
}

/** @param {Place} next */
async function enter(next) {
  const at = clamp(next.at ?? 0, 0, main.moments.length - 1);
  if (doors[next.open]) {
    const { insides, pool } = await packed;
    const inside = insides[next.open];
    show =
      "figure" in inside
        ? new Marked(inside, figureFrom(pool, inside.figure), viewport)
        : new Slides(inside, pool, viewport);
    place = { at, open: next.open, in: clamp(next.in ?? 0, 0, show.moments.length - 1) };
  } else {
    show = main;
    place = { at };
  }
  chosen = undefined;
  player.pause();
  viewport.reset();
  makeRoom(show.moments);
  draw();
}

/**
 * Go in or out, so that the browser's Back returns to here.
 * @param {Place} next
 */
async function visit(next) {
  await enter(next);
  keepPlace(place, true);
}

/** @param {Spot | undefined} spot */
function open(spot) {
  if (spot?.opens !== undefined) visit({ at: place.at, open: spot.opens });
}

function close() {
  if (show !== main) visit({ at: place.at });
}

/** @param {number} way */
async function openNeighbour(way) {
  if (!doors[place.open + way]) return;
  await enter({ ...place, open: place.open + way });
  keepPlace(place);
}

/** What the Open button opens: the chosen spot, the current one, or at the start the first. */
function door() {
  const spot = chosen ?? sight.about ?? doors[0];
  return show === main && spot && opens(spot) ? spot : undefined;
}

// Drawing

function draw() {
  const now = place.in ?? place.at;
  sight = show.go(now);
  say(show.moments[now]);
  player.set(now, show.moments.length - 1);
  setText(byId("title"), sight.heading);
  hideTip();
  drawChoice();
}

/** The parts of the page that depend on the chosen spot, and then the view. */
function drawChoice() {
  const label = door()?.label;
  setText(byId("open"), label && label.length <= LONGEST_LABEL ? `Open ${label}` : "Open");
  Object.assign(byId("open"), { hidden: show !== main || !doors.length, disabled: !label });
  Object.assign(byId("earlier"), { disabled: !doors[place.open - 1] });
  Object.assign(byId("later"), { disabled: !doors[place.open + 1] });
  byId("outward").hidden = show === main;
  byId("inspect").hidden = show === main && !show.spots.marks.size && !valuesAreOpen();

  const marks = (chosen && show.spots.marks.get(chosen)) ?? [];
  for (const mark of stage.querySelectorAll(".chosen")) mark.classList.remove("chosen");
  for (const mark of marks) mark.classList.add("chosen");
  if (valuesAreOpen()) {
    const outer = show === main ? [] : [doors[place.open]];
    const spots = chosen ? [chosen] : [...sight.spots, ...outer];
    packed.then(({ pool }) => showValues(spots, pool));
  }
  bringIntoSight(viewport, chosen ? { ...sight, lit: marks, named: [] } : sight);
}

// Choosing a spot

/** @param {Spot | undefined} spot */
function choose(spot) {
  chosen = spot;
  if (spot) openValues(true);
  hideTip();
  drawChoice();
}

/** @param {number} way */
function chooseNeighbour(way) {
  const spots = [...show.spots.marks.keys()].filter((spot) => spot.text);
  const current = chosen ?? sight.about;
  choose(spots.at(((current ? spots.indexOf(current) : Math.min(-way, 0)) + way) % spots.length));
}

function toggleValues() {
  openValues(!valuesAreOpen());
  drawChoice();
}

stage.onclick = (event) => {
  const spot = show.spots.under(event, chosen ?? sight.about);
  if (spot && opens(spot) && (!valuesAreOpen() || spot === chosen)) open(spot);
  else if (spot || chosen) choose(spot);
};
stage.onpointermove = async (event) => {
  const hovers = event.pointerType === "mouse" && !event.buttons;
  const spot = hovers ? show.spots.under(event, chosen ?? sight.about) : undefined;
  const { pool } = await packed;
  if (spot?.text && stage.matches(":hover")) showTip(spot, pool, event);
  else hideTip();
};
stage.onpointerleave = hideTip;

command("Open the step or layer", () => open(door()), ["Enter"], "open");
command("Back to the whole picture", close, ["Escape", "Backspace"], "close");
// A clicker's third button, which blanks a slide, sends one of these keys.
command("Open, or go back", () => (show === main ? open(door()) : close()), ["b", "."]);
command("Open the one before", () => openNeighbour(-1), ["["], "earlier");
command("Open the one after", () => openNeighbour(1), ["]"], "later");
command("Show or hide the values", toggleValues, ["v"], "inspect");
command("The values of the next part", () => chooseNeighbour(1), ["n"]);
command("The values of the part before", () => chooseNeighbour(-1), ["p"]);

enter(place);
followPlace(enter);
addEventListener("resize", () => {
  makeRoom(show.moments);
  say(show.moments[player.now]);
  drawChoice();
});
