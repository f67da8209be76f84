// A run's data, in the form that its charts share.
import {queueUp, unpack} from './data.js';
import {countText, microsText} from './format.js';
import {SPENT_COLOURS, nameColour} from './palette.js';

/** @typedef {import('./types.js').PageData} PageData */
/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Task} Task */

/** @param {PageData} data @param {Row[]} labels @returns {Task[]} */
function readTasks(data, labels) {
  const byPosition = new Map(labels.map((label) => [label.position, label]));
  return data.tasks.rows.map((cells, id) => {
    const [position, site, core, start, cycles, waitCycles, releaserOffset, critical, instructions,
      readBytes, hbmReadBytes, routine] = cells;
    return {id, label: /** @type {Row} */ (byPosition.get(position)), site, lane: core, start,
      end: start + cycles, front: start, waitCycles, releaser: id - releaserOffset,
      critical: critical === 1, instructions, readBytes, hbmReadBytes, routine};
  });
}

/**
 * Also sets each task's `front`.
 * @param {Task[]} tasks @param {Row[]} cores @returns {Task[][]}
 */
function sortIntoLanes(tasks, cores) {
  const lanes = cores.map(() => /** @type {Task[]} */ ([]));
  for (const task of tasks) lanes[task.lane].push(task);
  for (const lane of lanes) queueUp(lane.sort((a, b) => a.start - b.start));
  return lanes;
}

/** @param {PageData} data @returns {Run} */
export function readRun(data) {
  const [totals] = unpack(data.totals);
  const cores = unpack(data.cores).map((core) => ({...core, name: `${core.kind} ${core.number}`}));
  const labels = unpack(data.labels).map((label) =>
    ({...label, name: label.label || '(no label)', colour: nameColour(label.label)}));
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

/**
 * It repeats the run with its tasks and instructions, and writes the new run's page.
 * @param {Run} run
 */
export function rerunCommand(run) {
  const [{store}] = unpack(run.data.commands);
  return `cubesim rerun ${run.summary.run_id} --timeline${store} && ` +
    `cubesim report --html timeline.html${store}`;
}

/**
 * It writes the trace of a core between two cycles.
 * @param {Run} run @param {Row} core @param {number} from @param {number} to
 */
export function traceCommand(run, core, from, to) {
  const [{store}] = unpack(run.data.commands);
  return `cubesim report ${run.summary.run_id} --trace part.json ` +
    `--cores ${core.kind}${core.number} --from ${Math.floor(from / run.clockMhz)} ` +
    `--to ${Math.ceil(to / run.clockMhz)}${store}`;
}
