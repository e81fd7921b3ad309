// What show.py writes, and what the two kinds of figure make of it. This file has only types.

/** @typedef {[number, number][]} Runs The pieces of a figure, as `figureFrom` takes them. */

/**
 * @typedef {object} Spot Marks that the reader can point at.
 * @property {string} selector
 * @property {string} text
 * @property {[string, number][]} tables The name of each array, and its place in the pool.
 * @property {string} label
 * @property {number} [opens] The number of the show inside it.
 */

/**
 * @typedef {object} Cue A moment of a show that has one figure.
 * @property {string} phase
 * @property {string} line
 * @property {string} remark
 * @property {string[]} marks They light up, and then stay.
 * @property {string[]} named Other marks that it speaks of.
 * @property {[string, number, string | null][]} texts A mark, one of its lines, and its new text.
 * @property {number | null} spot
 * @property {boolean} framed Whether to draw a frame around its marks.
 */

/**
 * @typedef {object} Slide A moment that has a figure of its own.
 * @property {string} phase
 * @property {string} line
 * @property {string} remark
 * @property {string} heading
 * @property {Runs} figure
 * @property {string} about The selector of the spot that it is about, if there is one.
 */

/** @typedef {{heading: string, figure: Runs, moments: Cue[], spots: Spot[]}} MarkedShow */
/** @typedef {{moments: Slide[], top: number, spots: Spot[]}} SlideShow Its title is above `top`. */

/**
 * @typedef {object} Sight What there is to see at one moment.
 * @property {string} heading
 * @property {Element[]} lit What is happening, the most important first.
 * @property {Element[][]} named The marks of each other thing that the caption speaks of.
 * @property {Spot[]} spots Where the moment's numbers are.
 * @property {Spot} [about] The spot that the moment is about.
 */
