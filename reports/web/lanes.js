// Lanes of bars on a timeline: the tasks of each core, or the instructions of each pipe.
import {clamp, firstPassing} from './data.js';
import {drawName} from './tracks.js';
import {cycleAtX, spanPixels, xOfCycle} from './view.js';

/** @typedef {import('./types.js').Bar} Bar */
/** @typedef {import('./types.js').Inks} Inks */
/** @typedef {import('./types.js').Lane} Lane */
/** @typedef {import('./types.js').View} View */

export const NAMED_LANE_HEIGHT = 12;
const WIDE_BAR_PIXELS = 3;

/** @param {View} view @param {Bar} bar */
function barOpacity(view, bar) {
  const isOtherLabel = view.label && bar.label !== view.label;
  return isOtherLabel || (view.criticalOnly && !bar.critical) ? 0.14 : 1;
}

/**
 * The index of the last bar to reach the front by then.
 * @param {Bar[]} bars @param {number} cycle
 */
function frontBarAt(bars, cycle) {
  return Math.max(0, firstPassing(bars, (bar) => bar.front > cycle) - 1);
}

/**
 * Where the lane has room, it is named, and its overlap with the bar before is a thin line.
 * @param {CanvasRenderingContext2D} pen @param {View} view @param {Bar} bar @param {Lane} lane
 */
function drawWideBar(pen, view, bar, {top, height}) {
  const [x, width] = spanPixels(view, bar.front, bar.end);
  const [earlyX, earlyWidth] = spanPixels(view, bar.start, bar.front);
  pen.globalAlpha = barOpacity(view, bar);
  pen.fillStyle = bar.label.colour;
  const inset = bar.isWait ? height / 3 : 0;
  pen.fillRect(x, top + inset, width - 0.7, height - 2 * inset);
  if (height < NAMED_LANE_HEIGHT || bar.isWait) return;
  if (earlyWidth > 1) {
    pen.clearRect(earlyX, top + height - 3, earlyWidth, 3);
    pen.fillRect(earlyX, top + height - 2, earlyWidth, 2);
  }
  let right = x + width - 0.7;
  for (const {share, colour} of bar.parts || []) {
    pen.fillStyle = colour;
    pen.fillRect(right -= share * width, top, share * width, height);
  }
  if (width > 12 + 6.5 * bar.label.name.length) {
    pen.fillStyle = '#10141a';
    pen.fillText(bar.label.name, Math.max(x, 0) + 4, top + height / 2 + 0.5);
  }
}

/**
 * Narrow bars are gathered by pixel, which takes the colour of the one that shows most and the
 * opacity of how much they cover. So a frame's cost is bounded by its pixels.
 * @param {CanvasRenderingContext2D} pen @param {View} view @param {Lane} lane
 */
function drawLane(pen, view, lane) {
  const {bars} = lane;
  const cover = new Float32Array(Math.ceil(view.width));
  const strongest = new Float32Array(cover.length);
  /** @type {string[]} */
  const colours = new Array(cover.length).fill('');
  for (let i = frontBarAt(bars, view.from); i < bars.length && bars[i].start < view.to; i++) {
    const bar = bars[i];
    const [left, right] = [xOfCycle(view, bar.front), xOfCycle(view, bar.end)];
    if (right - left >= WIDE_BAR_PIXELS) drawWideBar(pen, view, bar, lane);
    if (right - left >= WIDE_BAR_PIXELS || right <= left || bar.isWait) continue;
    for (let x = Math.max(0, Math.floor(left)); x < Math.min(right, cover.length); x++) {
      const weight = (Math.min(right, x + 1) - Math.max(left, x)) * barOpacity(view, bar) ** 2;
      cover[x] += weight;
      if (weight > strongest[x]) [strongest[x], colours[x]] = [weight, bar.label.colour];
    }
  }
  // The root keeps a lone short bar visible, and the steps let neighbours be drawn together.
  const opacity = (/** @type {number} */ x) => Math.min(1, Math.ceil(6 * Math.sqrt(cover[x])) / 6);
  for (let x = 0, end = 1; x < cover.length; x = end++) {
    while (colours[end] === colours[x] && opacity(end) === opacity(x)) end++;
    if (!colours[x]) continue;
    pen.globalAlpha = opacity(x);
    pen.fillStyle = colours[x];
    pen.fillRect(x, lane.top, end - x, lane.height);
  }
}

/**
 * Of the bars that show, the nearest to a cycle, and how many cycles away it is.
 * @param {Bar[]} bars @param {number} cycle @returns {[Bar, number]}
 */
function nearestBar(bars, cycle) {
  const shows = (/** @type {number} */ i) => bars[i].end > bars[i].front;
  const distance = (/** @type {Bar} */ bar) => Math.max(0, bar.front - cycle, cycle - bar.end);
  let before = frontBarAt(bars, cycle);
  let after = Math.min(before + 1, bars.length - 1);
  while (before > 0 && !shows(before)) before--;
  while (after < bars.length - 1 && !shows(after)) after++;
  const bar = distance(bars[after]) < distance(bars[before]) ? bars[after] : bars[before];
  return [bar, distance(bar)];
}

/**
 * A track.
 * @template {Bar} B
 */
export class Lanes {
  /**
   * @param {Lane[]} lanes Each has some bars.
   * @param {(bar: B) => import('./types.js').Tip} describe
   * @param {(bar: B) => Bar | undefined} releaserOf
   * @param {Bar[]} path These are outlined and joined.
   */
  constructor(lanes, describe, releaserOf, path = []) {
    this.lanes = lanes;
    this.byKey = new Map(lanes.map((lane) => [lane.key, lane]));
    this.describe = describe;
    this.releaserOf = releaserOf;
    this.path = path;
    /** @type {B | null} */
    this.chosen = null;
    this.height = lanes.reduce((_, {top, height}) => top + height + 1, 0);
  }

  /** @param {Bar} bar */
  laneOf(bar) {
    return /** @type {Lane} */ (this.byKey.get(bar.lane));
  }

  /** @param {number} y */
  laneAt(y) {
    return this.lanes.find(({top, height}) => y >= top && y < top + height + 1);
  }

  /**
   * The nearest within `reach` pixels.
   * @param {View} view @param {number} x @param {number} y @param {number} reach
   */
  barAt(view, x, y, reach) {
    const cycle = cycleAtX(view, x);
    const found = this.lanes.map((lane) => {
      const away = Math.max(0, lane.top - y, y - lane.top - lane.height - 1);
      if (away >= reach) return {bar: null, pixels: away};
      const [bar, cycles] = nearestBar(lane.bars, cycle);
      return {bar, pixels: Math.hypot(away, xOfCycle(view, view.from + cycles))};
    }).filter(({pixels}) => pixels < reach).sort((a, b) => a.pixels - b.pixels);
    return found.length ? /** @type {B} */ (found[0].bar) : null;
  }

  /**
   * The bar so many places later than the chosen one, or so many lanes below it. With none chosen,
   * the first that the view shows.
   * @param {View} view @param {number} later @param {number} below
   */
  neighbour(view, later, below) {
    const {chosen, lanes} = this;
    if (!chosen) return /** @type {B} */ (nearestBar(lanes[0].bars, view.from)[0]);
    const lane = lanes[clamp(lanes.indexOf(this.laneOf(chosen)) + below, 0, lanes.length - 1)];
    const {bars} = lane;
    return /** @type {B} */ (lane.key === chosen.lane
      ? bars[clamp(bars.indexOf(chosen) + later, 0, bars.length - 1)]
      : nearestBar(bars, (chosen.start + chosen.end) / 2)[0]);
  }

  /** @param {View} view @param {Bar} bar */
  boxOf(view, bar) {
    const {top, height} = this.laneOf(bar);
    const [x, width] = spanPixels(view, bar.start, bar.end);
    return {x, width, top, height, middle: top + height / 2};
  }

  /**
   * Adds a bar's outline to the pen's path, and a line from the end of `earlier` to it.
   * @param {CanvasRenderingContext2D} pen @param {View} view @param {Bar} bar
   * @param {Bar | undefined} earlier
   */
  trace(pen, view, bar, earlier) {
    const box = this.boxOf(view, bar);
    pen.rect(box.x, box.top, Math.max(0.5, box.width), box.height);
    if (!earlier || earlier.lane === bar.lane) return;
    const from = this.boxOf(view, earlier);
    const x = Math.min(bar.isWait ? box.x + box.width : box.x, from.x + from.width);
    pen.moveTo(x, from.middle);
    pen.lineTo(x, box.middle);
    pen.lineTo(Math.max(x, box.x), box.middle);
  }

  /**
   * Bars that end within a few pixels of the last one drawn are skipped, or they would be a blot.
   * @param {CanvasRenderingContext2D} pen @param {View} view
   */
  tracePath(pen, view) {
    /** @type {Bar | undefined} */
    let earlier;
    for (const bar of this.path) {
      const x = xOfCycle(view, bar.start);
      const isCrowded = earlier && xOfCycle(view, bar.end) - xOfCycle(view, earlier.end) < 4;
      if (isCrowded && x > 0) continue;
      this.trace(pen, view, bar, earlier);
      if (x > view.width) break;
      earlier = bar;
    }
  }

  /**
   * Outlines it and what released it.
   * @param {CanvasRenderingContext2D} pen @param {string} colour @param {View} view @param {B} bar
   */
  mark(pen, colour, view, bar) {
    const releaser = this.releaserOf(bar);
    pen.strokeStyle = colour;
    pen.beginPath();
    if (releaser) this.trace(pen, view, releaser, undefined);
    this.trace(pen, view, bar, releaser);
    pen.stroke();
  }

  /** @param {CanvasRenderingContext2D} pen @param {Inks} inks */
  drawNames(pen, inks) {
    for (const {name, top, height} of this.lanes)
      drawName(pen, inks.muted, name, top + height / 2 + 1);
  }

  /** @param {CanvasRenderingContext2D} pen @param {Inks} inks @param {View} view */
  draw(pen, inks, view) {
    for (const lane of this.lanes) {
      pen.globalAlpha = 1;
      pen.fillStyle = inks.well;
      pen.fillRect(0, lane.top, view.width, lane.height);
      drawLane(pen, view, lane);
    }
    pen.globalAlpha = 1;
    pen.strokeStyle = inks.ink;
    pen.lineWidth = 1.25;
    pen.beginPath();
    this.tracePath(pen, view);
    pen.stroke();
    if (!this.chosen) return;
    pen.lineWidth = 6;
    this.mark(pen, inks.card, view, this.chosen);
    pen.lineWidth = 2.5;
    this.mark(pen, inks.ink, view, this.chosen);
  }

  /**
   * @param {CanvasRenderingContext2D} pen @param {Inks} inks @param {View} view
   * @param {number} x @param {number} y
   */
  hover(pen, inks, view, x, y) {
    const bar = this.barAt(view, x, y, 3);
    if (!bar) return null;
    pen.lineWidth = 2;
    this.mark(pen, inks.ink, view, bar);
    return this.describe(bar);
  }
}
