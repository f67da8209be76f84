// The timeline's tracks above the cores: the time axis, the critical path and the counters.
import {shareFacts} from './bars.js';
import {firstPassing, maxOf, sumOf, unpack} from './data.js';
import {rateText, tickText} from './format.js';
import {HUES} from './palette.js';
import {multiplesWithin, roundUp} from './plot.js';
import {durationText, gbPerSecond, timeText} from './run.js';
import {cycleAtX, spanPixels, xOfCycle} from './view.js';

/** @typedef {import('./types.js').Category} Category */
/** @typedef {import('./types.js').Inks} Inks */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Track} Track */
/** @typedef {import('./types.js').View} View */
/** @typedef {{start: number, end: number, amounts: number[]}} Slice */

export const NAMES_WIDTH = 92;

/**
 * @param {CanvasRenderingContext2D} pen @param {string} colour @param {string} text
 * @param {number} y
 */
export function drawName(pen, colour, text, y, indent = 0) {
  pen.fillStyle = colour;
  pen.fillText(text, indent - NAMES_WIDTH, y);
}

/** @param {Run} run @returns {Track} */
export function axisTrack(run, inCycles = false) {
  const unitCycles = inCycles ? 1 : run.clockMhz;
  return {
    height: 16,
    drawNames: (pen, inks) => drawName(pen, inks.muted, inCycles ? 'cycles' : 'µs', 6),
    draw(pen, inks, view) {
      const [from, to] = [view.from / unitCycles, view.to / unitCycles];
      pen.fillStyle = inks.muted;
      const step = Math.max(1 / unitCycles, (to - from) * 70 / view.width);
      for (const tick of multiplesWithin(from, to, roundUp(step))) {
        const x = Math.round(xOfCycle(view, tick * unitCycles));
        pen.fillRect(x, 0, 1, 16);
        if (x + 5 + pen.measureText(tickText(tick)).width < view.width)
          pen.fillText(tickText(tick), x + 5, 6);
      }
    },
    hover: () => null,
  };
}

/**
 * Each category is one path, so that slices narrower than a pixel blend without seams.
 * @param {CanvasRenderingContext2D} pen @param {View} view @param {Slice[]} slices
 * @param {Category[]} categories @param {number} height @param {number} full The amount at the top.
 */
function drawSlices(pen, view, slices, categories, height, full) {
  const shown = slices.filter(({start, end}) => end > view.from && start < view.to);
  const tops = shown.map(() => height);
  categories.forEach(({colour}, category) => {
    pen.beginPath();
    shown.forEach(({start, end, amounts}, i) => {
      const [x, width] = spanPixels(view, start, end);
      const rise = amounts[category] / full * height;
      tops[i] -= rise;
      if (rise > 0) pen.rect(x, tops[i], width, rise);
    });
    pen.fillStyle = colour;
    pen.fill();
  });
}

/**
 * Amounts stacked over time.
 * @param {Slice[]} slices @param {Category[]} categories
 * @param {number} height @param {number} full
 * @param {(slice: Slice) => import('./types.js').Tip} describe
 * @returns {Omit<Track, 'drawNames'>}
 */
function stackTrack(slices, categories, height, full, describe) {
  return {
    height,
    draw(pen, inks, view) {
      pen.fillStyle = inks.well;
      pen.fillRect(0, 0, view.width, height);
      drawSlices(pen, view, slices, categories, height, full);
    },
    hover(pen, inks, view, x) {
      const slice = slices[firstPassing(slices, ({end}) => end > cycleAtX(view, x))];
      if (!slice) return null;
      const [left, width] = spanPixels(view, slice.start, slice.end);
      pen.strokeStyle = inks.ink;
      pen.strokeRect(left, 0, width, height);
      return describe(slice);
    },
  };
}

/** @param {Run} run @returns {Track} */
export function pathTrack(run) {
  let end = 0;
  const slices = run.data.stretches.map((spent) => {
    const cycles = sumOf(spent, Number);
    end += cycles;
    return {start: end - cycles, end, amounts: spent.map((part) => part / cycles)};
  });
  return {
    ...stackTrack(slices, run.spent, 28, 1, (slice) => ({
      title: `Critical path from ${timeText(run, slice.start)}`,
      facts: [['for', durationText(run, slice.end - slice.start)],
        ...shareFacts(run.spent, slice.amounts)],
    })),
    drawNames: (pen, inks) => drawName(pen, inks.ink, 'Critical path', 14),
  };
}

/**
 * @typedef {object} Counter
 * @property {string} title
 * @property {Category[]} series
 * @property {(sample: import('./types.js').Row, cycles: number) => number[]} amounts
 * @property {(amount: number) => string | null} text
 * @property {number} limit What the chip sustains, or 0.
 * @property {number} height
 */

/** @param {Run} run @param {Counter} counter @returns {Track} */
function counterTrack(run, {title, series, amounts, text, limit, height}) {
  const samples = unpack(run.data.samples).filter((row) => row.start_cycle < run.cycles);
  const slices = samples.map((row) => {
    const end = Math.min(run.cycles, row.start_cycle + run.totals.sample_cycles);
    return {start: row.start_cycle, end, amounts: amounts(row, end - row.start_cycle)};
  });
  const most = Math.max(0, maxOf(slices, (slice) => sumOf(slice.amounts, Number)));
  const showsLimit = limit > 0 && most > limit / 5; // or the chart would be flat
  const full = 1.04 * Math.max(most, showsLimit ? limit : 0) || 1;
  const track = stackTrack(slices, series, height, full, (slice) => ({
    title: `${title} at ${timeText(run, slice.start)}`,
    facts: series.map(({name}, i) => [name, text(slice.amounts[i])]),
  }));
  return {
    ...track,
    drawNames(pen, inks) {
      drawName(pen, inks.ink, title, 7);
      series.forEach(({name, colour}, i) => {
        pen.fillStyle = colour;
        pen.fillRect(42 * i - NAMES_WIDTH, 19, 7, 7);
        drawName(pen, inks.muted, name, 23, 42 * i + 10);
      });
    },
    draw(pen, inks, view) {
      track.draw(pen, inks, view);
      const y = Math.round(height * (1 - (showsLimit ? limit : most) / full));
      const caption = showsLimit ? `the chip sustains ${text(limit)}` : `at most ${text(most)}`;
      pen.fillStyle = inks.muted;
      for (let x = 0; x < view.width; x += 6) pen.fillRect(x, y, 2, 1);
      pen.strokeStyle = inks.well;
      pen.lineWidth = 3;
      pen.lineJoin = 'round';
      pen.textAlign = 'right';
      pen.strokeText(caption, view.width - 4, Math.min(y + 9, height - 7));
      pen.fillText(caption, view.width - 4, Math.min(y + 9, height - 7));
    },
  };
}

/** @param {Run} run @returns {Track[]} */
export function counterTracks(run) {
  return [
    counterTrack(run, {
      title: 'HBM traffic',
      series: [{name: 'read', colour: HUES.red}, {name: 'write', colour: HUES.amber}],
      amounts: (sample, cycles) => [sample.hbm_read_bytes, sample.hbm_write_bytes]
        .map((bytes) => gbPerSecond(run, bytes / cycles)),
      text: rateText,
      limit: gbPerSecond(run, run.totals.hbm_bytes_per_cycle),
      height: 64,
    }),
    counterTrack(run, {
      title: 'Ready tasks',
      series: [{name: 'cube', colour: HUES.blue}, {name: 'vector', colour: HUES.teal}],
      amounts: (sample) => [sample.ready_cube_tasks, sample.ready_vector_tasks],
      text: (count) => tickText(Math.round(10 * count) / 10),
      limit: 0,
      height: 34,
    }),
  ];
}
