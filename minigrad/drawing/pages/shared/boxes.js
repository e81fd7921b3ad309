// Rectangles on the screen.

/**
 * The smallest rectangle around all of these.
 * @param {DOMRect[]} boxes
 */
export function around(boxes) {
  return boxes.reduce((a, b) => {
    const [left, top] = [Math.min(a.left, b.left), Math.min(a.top, b.top)];
    const [right, bottom] = [Math.max(a.right, b.right), Math.max(a.bottom, b.bottom)];
    return new DOMRect(left, top, right - left, bottom - top);
  });
}

/**
 * @param {DOMRect} box
 * @param {number} margin
 */
export function grown(box, margin) {
  const { x, y, width, height } = box;
  return new DOMRect(x - margin, y - margin, width + 2 * margin, height + 2 * margin);
}

/**
 * @param {DOMRect} outer
 * @param {DOMRect} inner
 */
export function contains(outer, inner) {
  const across = outer.left <= inner.left && inner.right <= outer.right;
  return across && outer.top <= inner.top && inner.bottom <= outer.bottom;
}

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
export function overlap(a, b) {
  return a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
}

/**
 * A rectangle of the screen, in the coordinates of a part of a figure.
 * @param {DOMRect} box
 * @param {SVGGraphicsElement} part
 */
export function inFigure(box, part) {
  const toFigure = part.getScreenCTM()?.inverse();
  const start = new DOMPoint(box.left, box.top).matrixTransform(toFigure);
  const end = new DOMPoint(box.right, box.bottom).matrixTransform(toFigure);
  return { x: start.x, y: start.y, width: end.x - start.x, height: end.y - start.y };
}

/** @param {Element} element */
export function boxOf(element) {
  return element.getBoundingClientRect();
}
