// Axes, and the frame of an SVG plot.
import {svg} from './dom.js';
import {tickText} from './format.js';
import {withTip} from './tooltip.js';

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {number} low
 * @property {number} high
 * @property {(value: number) => number} share From 0 at `low` to 1 at `high`.
 * @property {number[]} ticks
 * @property {(value: number) => string | null} text
 */

/**
 * @typedef {object} Plot
 * @property {Element} root
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 */

// Widths at which plots are drawn to scale on a page of full width.
export const WIDE_PLOT = 1222;
export const HALF_PLOT = 583;

/**
 * The least 1, 2 or 5 times a power of ten that is no smaller.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((digit) => digit * power >= value) || 10);
}

/** @param {number} low @param {number} high @param {number} step @returns {number[]} */
export function multiplesWithin(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({length: count}, (_, i) => (first + i) * step + 0);
}

/**
 * It is widened to round numbers.
 * @param {string} title @param {number} least @param {number} most @param {number} finestStep
 * @returns {Axis}
 */
export function linearAxis(title, least, most, finestStep = 0) {
  const step = Math.max(finestStep, roundUp((most - least || Math.abs(most) || 1) / 7));
  const low = step * Math.floor(least / step);
  const high = Math.max(low + step, step * Math.ceil(most / step));
  const share = (/** @type {number} */ value) => (value - low) / (high - low);
  return {title, low, high, share, ticks: multiplesWithin(low, high, step), text: tickText};
}

/** @param {string} title @param {number} low @param {number} high @returns {Axis} */
export function logAxis(title, low, high) {
  const decades = Math.log10(high / low);
  const digits = decades > 2.5 ? [1] : [1, 2, 5];
  const ticks = multiplesWithin(Math.log10(low) - 1, Math.log10(high), Math.ceil(decades / 8))
    .flatMap((power) => digits.map((digit) => digit * 10 ** power))
    .filter((tick) => tick >= low && tick <= high);
  const share = (/** @type {number} */ value) => Math.log10(value / low) / decades;
  return {title, low, high, share, ticks, text: tickText};
}

/**
 * The names stand at 0, 1, 2 and so on.
 * @param {string} title @param {string[]} names @returns {Axis}
 */
export function nameAxis(title, names) {
  const share = (/** @type {number} */ index) => (index + 0.5) / names.length;
  const ticks = names.map((_, index) => index);
  return {title, low: -0.5, high: names.length - 0.5, share, ticks, text: (index) => names[index]};
}

/**
 * @param {number} x @param {number} y @param {string | null} text
 * @param {'start' | 'middle' | 'end'} anchor @param {Record<string, string>} attributes
 */
export function plotText(x, y, text, anchor, attributes = {}) {
  return svg('text', {x, y, dy: '0.35em', 'text-anchor': anchor, ...attributes}, [text]);
}

/**
 * The grid, ticks and titles.
 * @param {Axis} across @param {Axis} up @returns {Plot}
 */
export function plotFrame(across, up, height = 320, width = HALF_PLOT) {
  const longest = Math.max(...up.ticks.map((tick) => (up.text(tick) || '').length));
  const left = (up.title ? 28 : 10) + 7 * longest;
  const [top, right, bottom] = [8, width - 14, height - 42];
  const x = (/** @type {number} */ value) => left + across.share(value) * (right - left);
  const y = (/** @type {number} */ value) => bottom - up.share(value) * (bottom - top);
  const root = svg('svg', {class: 'plot', viewBox: `0 0 ${width} ${height}`, role: 'img',
    'aria-label': `${up.title} against ${across.title}`}, [
    ...across.ticks.flatMap((tick) => [
      svg('path', {class: 'grid', d: `M${x(tick)} ${top}V${bottom}`}),
      plotText(x(tick), bottom + 13, across.text(tick), 'middle'),
    ]),
    ...up.ticks.flatMap((tick) => [
      svg('path', {class: 'grid', d: `M${left} ${y(tick)}H${right}`}),
      plotText(left - 7, y(tick), up.text(tick), 'end'),
    ]),
    plotText((left + right) / 2, height - 7, across.title, 'middle'),
    plotText(-(top + bottom) / 2, 6, up.title, 'middle', {transform: 'rotate(-90)'}),
  ]);
  return {root, x, y};
}

/** @param {Plot} plot @param {number[][]} points @param {'guide' | 'band'} style */
export function plotLine(plot, points, style = 'guide') {
  const placed = points.map(([x, y]) => `${plot.x(x)},${plot.y(y)}`);
  plot.root.append(svg('polyline', {class: style, points: placed.join(' ')}));
}

/**
 * @param {Plot} plot @param {number[]} point @param {string} fill @param {number} r
 * @param {() => import('./types.js').Tip} describe
 */
export function plotDot(plot, [x, y], fill, r, describe) {
  const dot = svg('circle', {class: 'mark', cx: plot.x(x), cy: plot.y(y), r, fill});
  plot.root.append(withTip(dot, describe));
}
