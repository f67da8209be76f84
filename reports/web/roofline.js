// The roofline by label. Both axes are relative to the peak of the label's own unit and data type,
// so that int8 products, fp16 products and vector work all stand under one roof.
import {clamp, groupBy, maxOf, minOf} from './data.js';
import {card} from './dom.js';
import {namedDots} from './dot_names.js';
import {bytesText, countText, percentText, rateText, tickText} from './format.js';
import {isSequence} from './operators.js';
import {logAxis, plotFrame, plotLine, plotText} from './plot.js';
import {gbPerSecond, timeText} from './run.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Task} Task */

/**
 * @typedef {object} RoofPoint
 * @property {Row} label
 * @property {string} unit
 * @property {number} cycles While any of its tasks ran.
 * @property {number} intensity Infinite with no HBM traffic.
 * @property {number} achieved
 */

/** @param {Task[]} tasks @returns {number} */
function coveredCycles(tasks) {
  let covered = 0;
  let until = 0;
  for (const {start, end} of tasks.sort((a, b) => a.start - b.start)) {
    covered += Math.max(0, end - Math.max(start, until));
    until = Math.max(until, end);
  }
  return covered;
}

/**
 * Of the labels that do arithmetic.
 * @param {Run} run @returns {RoofPoint[]}
 */
function roofPoints(run) {
  const {totals} = run;
  const tasksOf = groupBy(run.tasks, (task) => task.label);
  return run.labels.map((label) => {
    const tasks = tasksOf.get(label);
    const cycles = tasks ? coveredCycles(tasks)
      : isSequence(run) ? label.critical_cycles : label.end_cycle - label.start_cycle;
    const cube = label.peak_cube_cycles / Math.max(1, totals.cube_cores);
    const vector = label.vector_work_cycles / Math.max(1, totals.vector_cores);
    const hbm = (label.hbm_read_bytes + label.hbm_write_bytes) / totals.hbm_bytes_per_cycle;
    const work = Math.max(cube, vector);
    return {label, cycles, unit: cube >= vector ? 'cube' : 'vector', intensity: work / hbm,
      achieved: work / cycles};
  }).filter((point) => point.achieved > 0);
}

/** @param {Run} run @param {RoofPoint} point @returns {import('./types.js').Tip} */
function describeRoofPoint(run, {label, unit, cycles, intensity, achieved}) {
  const hbmBytes = label.hbm_read_bytes + label.hbm_write_bytes;
  return {title: label.name, facts: [
    [`of the ${unit} units’ peak`, percentText(achieved)],
    ['its roof', percentText(Math.min(1, intensity))],
    ['running for', timeText(run, cycles)],
    ['multiply-adds', countText(label.macs || null)],
    ['per HBM byte', label.macs && hbmBytes ? (label.macs / hbmBytes).toFixed(1) : null],
    ['HBM traffic', `${bytesText(hbmBytes)} at ${rateText(gbPerSecond(run, hbmBytes / cycles))}`],
    ['cube tile', label.cube_tile],
    ['vector tile', label.vec_tile],
  ]};
}

/** @param {RoofPoint[]} points */
function rooflineFrame(points) {
  const finite = points.filter((point) => Number.isFinite(point.intensity));
  const left = Math.min(0.04, minOf(finite, (point) => point.intensity) / 2);
  const edge = 10 ** Math.ceil(Math.log10(Math.max(10, 2 * maxOf(finite, (p) => p.intensity))));
  const bottom = Math.min(left, minOf(points, (point) => point.achieved) / 2);
  const across = logAxis('Intensity: time at peak ÷ time for HBM traffic', left, edge);
  const up = logAxis('Share of the chip’s peak', bottom, 1.5);
  across.text = (tick) => (tick >= edge && finite.length < points.length ? '∞' : tickText(tick));
  up.text = (tick) => `${tickText(100 * tick)}%`;
  const plot = plotFrame(across, up, clamp(140 + 26 * points.length, 260, 430));
  plotLine(plot, [[left, left], [1, 1], [edge, 1]]);
  plot.layers.push(() => [
    plotText(plot.x(edge), plot.y(1) - 9, 'arithmetic roof', 'end'),
    plotText(plot.x(left ** 0.5) - 10, plot.y(left ** 0.5) - 6, 'HBM roof', 'end'),
  ]);
  return {plot, edge};
}

/** @param {Run} run */
export function rooflineCard(run) {
  const points = roofPoints(run).sort((a, b) => b.label.critical_cycles - a.label.critical_cycles);
  const title = 'Roofline by label';
  if (points.length === 0) return card('roofline', title, 'No label does arithmetic.', []);
  const {plot, edge} = rooflineFrame(points);
  plot.layers.push(() => namedDots(plot.box, points.map((point) => ({
    x: plot.x(Math.min(point.intensity, edge)),
    y: plot.y(point.achieved),
    r: 4 + 8 * Math.sqrt(point.label.critical_cycles / run.cycles),
    name: point.label.name,
    colour: point.label.colour,
    tip: describeRoofPoint(run, point),
  }))));
  const period = run.tasks.length || isSequence(run) ? 'while it runs'
    : 'from its first task to its last';
  return card('roofline', title,
    `Each label’s pace ${period}. Larger dots hold more of the critical path.`, [plot.root]);
}
