// The timeline's lanes of tasks, one for each core that has any.
import {clamp, unpack} from './data.js';
import {bytesText, countText} from './format.js';
import {Lanes, NAMED_LANE_HEIGHT} from './lanes.js';
import {durationText, timeText} from './run.js';

/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Task} Task */

/** @param {Run} run @returns {import('./types.js').Lane[]} */
function placeCoreLanes(run) {
  const used = run.cores.filter((core) => run.lanes[core.core].length > 0);
  const height = clamp(Math.floor(520 / used.length), 7, 22) - 1;
  let top = -height - 1;
  return used.map((core, i) => {
    top += height + 1 + (i > 0 && core.kind !== used[i - 1].kind ? 8 : 0);
    const name = height >= NAMED_LANE_HEIGHT || core.number % 4 === 0 ? core.name : '';
    return {key: core.core, name, top, height, bars: run.lanes[core.core]};
  });
}

/**
 * @param {Run} run @param {Task} task @param {string | null} line
 * @returns {import('./types.js').Tip}
 */
function describeTask(run, task, line) {
  const releaser = run.tasks[task.releaser];
  return {title: task.label.name, facts: [
    ['task', `${task.id} on ${run.cores[task.lane].name}`],
    ['critical path', task.critical ? 'on it' : null],
    ['line', line],
    ['starts at', timeText(run, task.start)],
    ['lasts', durationText(run, task.end - task.start)],
    ['waited when ready', timeText(run, task.waitCycles)],
    ['released by', releaser === task ? null : `${releaser.label.name}, task ${releaser.id}`],
    ['instructions', countText(task.instructions)],
    ['reads', `${bytesText(task.readBytes)}, ${bytesText(task.hbmReadBytes)} from HBM`],
  ]};
}

/** @param {Run} run @returns {Lanes<Task>} */
export function taskLanes(run) {
  const lines = new Map(unpack(run.data.sites).map((row) => [row.site, `${row.file}:${row.line}`]));
  return new Lanes(placeCoreLanes(run),
    (/** @type {Task} */ task) => describeTask(run, task, lines.get(task.site) || null),
    (task) => run.tasks[task.releaser],
    run.tasks.filter((task) => task.critical).sort((a, b) => a.start - b.start));
}
