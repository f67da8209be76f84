// A run's data, in the form that its charts share.
import {unpack} from './data.js';
import {countText, microsText} from './format.js';
import {SPENT_COLOURS, seriesColour} from './palette.js';

/** @typedef {import('./types.js').PageData} PageData */
/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Task} Task */

/** @param {PageData} data @param {Row[]} labels @returns {Task[]} */
function readTasks(data, labels) {
  const byPosition = new Map(labels.map((label) => [label.position, label]));
  return data.tasks.rows.map((cells, id) => {
    const [position, site, core, start, cycles, waitCycles, releaserOffset, critical, instructions,
      readBytes, hbmReadBytes] = cells;
    return {id, label: /** @type {Row} */ (byPosition.get(position)), site, core, start,
      end: start + cycles, front: start, waitCycles, releaser: id - releaserOffset,
      critical: critical === 1, instructions, readBytes, hbmReadBytes};
  });
}

/**
 * Also sets each task's `front`.
 * @param {Task[]} tasks @param {Row[]} cores @returns {Task[][]}
 */
function sortIntoLanes(tasks, cores) {
  const lanes = cores.map(() => /** @type {Task[]} */ ([]));
  for (const task of tasks) lanes[task.core].push(task);
  for (const lane of lanes) {
    let busyUntil = 0;
    for (const task of lane.sort((a, b) => a.start - b.start)) {
      task.front = Math.max(task.start, busyUntil);
      busyUntil = Math.max(task.end, busyUntil);
    }
  }
  return lanes;
}

/** @param {PageData} data @returns {Run} */
export function readRun(data) {
  const [totals] = unpack(data.totals);
  const cores = unpack(data.cores).map((core) => ({...core, name: `${core.kind} ${core.number}`}));
  const labels = unpack(data.labels).map((label, i) =>
    ({...label, name: label.label || '(no label)', colour: seriesColour(i)}));
  const tasks = readTasks(data, labels);
  return {
    data, totals, cores, labels, tasks,
    summary: unpack(data.run)[0],
    cycles: totals.cycles,
    clockMhz: totals.clock_mhz,
    chip: new Map(unpack(data.chip).map(({name, value}) => [name, Number(value)])),
    pipes: unpack(data.pipes),
    spent: unpack(data.spent).map(({name}, i) => ({name, colour: SPENT_COLOURS[i]})),
    lanes: sortIntoLanes(tasks, cores),
  };
}

/** @param {Run} run @param {number} cycles */
export function timeText(run, cycles) {
  return microsText(cycles / run.clockMhz);
}

/** @param {Run} run @param {number} cycles */
export function durationText(run, cycles) {
  return `${timeText(run, cycles)} (${countText(cycles)} cycles)`;
}

/** @param {Run} run @param {number} bytesPerCycle */
export function gbPerSecond(run, bytesPerCycle) {
  return bytesPerCycle * run.clockMhz / 1000;
}

/** @param {Run} run @param {string} kind @returns {Row[]} */
export function usedCores(run, kind) {
  return run.cores.filter((core) => core.kind === kind && core.tasks > 0);
}
