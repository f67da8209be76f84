// Between the timeline's cycles and its pixels.
import {clamp} from './data.js';

/** @typedef {import('./types.js').View} View */

export const NARROWEST_VIEW_CYCLES = 20;

/** @param {View} view @param {number} cycle */
export function xOfCycle(view, cycle) {
  return (cycle - view.from) / (view.to - view.from) * view.width;
}

/** @param {View} view @param {number} x */
export function cycleAtX(view, x) {
  return view.from + x / view.width * (view.to - view.from);
}

/**
 * A span's left edge and width, cut a little outside the view: a canvas draws huge shapes badly.
 * @param {View} view @param {number} start @param {number} end @returns {[number, number]}
 */
export function spanPixels(view, start, end) {
  const left = clamp(xOfCycle(view, start), -4, view.width + 4);
  return [left, clamp(xOfCycle(view, end), -4, view.width + 4) - left];
}

/**
 * Shows as nearly as it can `cycles` from `from` on.
 * @param {View} view @param {number} from @param {number} cycles
 */
export function moveView(view, from, cycles) {
  const shown = Math.min(view.last - view.first, Math.max(NARROWEST_VIEW_CYCLES, cycles));
  view.from = clamp(from - (shown - cycles) / 2, view.first, view.last - shown);
  view.to = view.from + shown;
}
