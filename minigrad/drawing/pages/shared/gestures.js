// Turns the mouse, the wheel and fingers into panning and zooming.

import { clamp } from "./dom.js";

const SLACK = 6; // pixels that a pointer may move and still click

/**
 * @param {HTMLElement} stage
 * @param {(dx: number, dy: number) => void} pan
 * @param {(factor: number, x: number, y: number) => void} zoom About a point of the window.
 */
export function listenForGestures(stage, pan, zoom) {
  /** @type {Map<number, {x: number, y: number}>} */
  const pointers = new Map();
  let moved = false;

  /** The middle of the fingers, and how far apart they are. */
  function grip() {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) };
  }

  stage.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    if (event.button === 0) pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    moved = pointers.size > 1;
  });
  addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    if (!from || !event.buttons) return;
    moved ||= Math.hypot(event.clientX - from.x, event.clientY - from.y) > SLACK;
    if (!moved) return;
    const before = grip();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const after = grip();
    if (before.span && after.span) zoom(after.span / before.span, before.x, before.y);
    pan(after.x - before.x, after.y - before.y);
  });
  addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  // The end of a drag is not a click.
  stage.addEventListener("click", (event) => moved && event.stopPropagation(), { capture: true });

  /** @param {WheelEvent} event */
  function wheel(event) {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return pan(-event.deltaX, 0);
    // A pinch on a touchpad arrives as small turns of the wheel, with Ctrl.
    const turn = clamp(event.deltaY * (event.ctrlKey ? 4 : 1), -100, 100);
    zoom(Math.exp(-turn / 400), event.clientX, event.clientY);
  }
  stage.addEventListener("wheel", wheel, { passive: false });
}
