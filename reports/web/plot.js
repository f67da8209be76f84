// Axes, and the frame of an SVG plot.
import {maxOf} from './data.js';
import {html, svg} from './dom.js';
import {shortened, tickText} from './format.js';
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

// A letter of a plot is about this wide.
export const LETTER_PIXELS = 6.6;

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

/** It is drawn anew for each width, so that its text keeps its size. */
export class Plot {
  /** @param {Axis} across @param {Axis} up @param {number} height */
  constructor(across, up, height) {
    this.across = across;
    this.up = up;
    this.height = height;
    this.box = {left: 0, right: 0, top: 8, bottom: height - 42};
    /** @type {(() => Element[])[]} Each gives its shapes for the box as it then is. */
    this.layers = [];
    this.root = html('div', {style: `height: ${height}px`});
    new ResizeObserver(() => this.draw()).observe(this.root);
  }

  /** @param {number} value */
  x(value) {
    return this.box.left + this.across.share(value) * (this.box.right - this.box.left);
  }

  /** @param {number} value */
  y(value) {
    return this.box.bottom - this.up.share(value) * (this.box.bottom - this.box.top);
  }

  /** Every so many ticks, as there is room for their names. */
  namedTicks() {
    const {ticks, text} = this.across;
    const half = (/** @type {number} */ tick) => LETTER_PIXELS * (text(tick) || '').length / 2 + 2;
    for (let stride = 1; ; stride++) {
      const kept = ticks.filter((_, i) => (ticks.length - 1 - i) % stride === 0);
      const isClear = kept.slice(1).every((tick, i) =>
        this.x(kept[i]) + half(kept[i]) < this.x(tick) - half(tick));
      if (isClear) return kept;
    }
  }

  draw() {
    const {across, up, height, box} = this;
    const width = this.root.clientWidth;
    if (width === 0) return;
    const letters = Math.min(Math.floor(width / 2 / LETTER_PIXELS),
      maxOf(up.ticks, (tick) => (up.text(tick) || '').length));
    box.left = (up.title ? 32 : 10) + LETTER_PIXELS * Math.max(0, letters);
    box.right = width - 14;
    const {left, right, top, bottom} = box;
    const titleX = Math.min((left + right) / 2, width - 3 * across.title.length);
    this.root.replaceChildren(svg('svg', {class: 'plot', viewBox: `0 0 ${width} ${height}`,
      role: 'img', 'aria-label': `${up.title} against ${across.title}`}, [
      ...across.ticks.map((tick) =>
        svg('path', {class: 'grid', d: `M${this.x(tick)} ${top}V${bottom}`})),
      ...this.namedTicks().map((tick) =>
        plotText(this.x(tick), bottom + 13, across.text(tick), 'middle')),
      ...up.ticks.flatMap((tick) => [
        svg('path', {class: 'grid', d: `M${left} ${this.y(tick)}H${right}`}),
        plotText(left - 7, this.y(tick), shortened(up.text(tick) || '', letters), 'end'),
      ]),
      plotText(titleX, height - 7, across.title, 'middle'),
      plotText(-(top + bottom) / 2, 6, up.title, 'middle', {transform: 'rotate(-90)'}),
      ...this.layers.flatMap((layer) => layer()),
    ]));
  }
}

/**
 * The grid, ticks and titles.
 * @param {Axis} across @param {Axis} up
 */
export function plotFrame(across, up, height = 320) {
  return new Plot(across, up, height);
}

/** @param {Plot} plot @param {number[][]} points @param {'guide' | 'band'} style */
export function plotLine(plot, points, style = 'guide') {
  plot.layers.push(() => [svg('polyline',
    {class: style, points: points.map(([x, y]) => `${plot.x(x)},${plot.y(y)}`).join(' ')})]);
}

/**
 * @param {Plot} plot @param {number[]} point @param {string} fill @param {number} r
 * @param {() => import('./types.js').Tip} describe
 */
export function plotDot(plot, [x, y], fill, r, describe) {
  plot.layers.push(() =>
    [withTip(svg('circle', {class: 'mark', cx: plot.x(x), cy: plot.y(y), r, fill}), describe)]);
}
