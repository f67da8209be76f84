// The timeline's lanes of tasks, one for each core that has any.
import {clamp, firstPassing, unpack} from './data.js';
import {bytesText, countText} from './format.js';
import {durationText, timeText} from './run.js';
import {drawName} from './tracks.js';
import {cycleAtX, spanPixels, xOfCycle} from './view.js';

/** @typedef {import('./types.js').Inks} Inks */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Task} Task */
/** @typedef {import('./types.js').View} View */
/** @typedef {Map<number, {top: number, height: number}>} LanePlaces By core. */

const NAMED_LANE_HEIGHT = 13;
const WIDE_TASK_PIXELS = 3;

/** @param {View} view @param {Task} task */
function taskOpacity(view, task) {
  const isOtherLabel = view.label && task.label !== view.label;
  return isOtherLabel || (view.criticalOnly && !task.critical) ? 0.14 : 1;
}

/**
 * The index of the last task to reach the front by then.
 * @param {Task[]} lane @param {number} cycle
 */
function frontTaskAt(lane, cycle) {
  return Math.max(0, firstPassing(lane, (task) => task.front > cycle) - 1);
}

/**
 * Where the lane has room, it is named, and its overlap with the task before is a thin line.
 * @param {CanvasRenderingContext2D} pen @param {View} view @param {Task} task
 * @param {number} top @param {number} height
 */
function drawWideTask(pen, view, task, top, height) {
  const [x, width] = spanPixels(view, task.front, task.end);
  const [earlyX, earlyWidth] = spanPixels(view, task.start, task.front);
  pen.globalAlpha = taskOpacity(view, task);
  pen.fillStyle = task.label.colour;
  pen.fillRect(x, top, width - 0.7, height);
  if (height + 1 < NAMED_LANE_HEIGHT) return;
  if (earlyWidth > 1) {
    pen.clearRect(earlyX, top + height - 3, earlyWidth, 3);
    pen.fillRect(earlyX, top + height - 2, earlyWidth, 2);
  }
  if (width > 12 + 6.5 * task.label.name.length) {
    pen.fillStyle = '#10141a';
    pen.fillText(task.label.name, Math.max(x, 0) + 4, top + height / 2 + 0.5);
  }
}

/**
 * Narrow tasks are gathered by pixel, which takes the colour of the one that shows most and the
 * opacity of how much they cover. So a frame's cost is bounded by its pixels.
 * @param {CanvasRenderingContext2D} pen @param {View} view @param {Task[]} lane
 * @param {number} top @param {number} height
 */
function drawLane(pen, view, lane, top, height) {
  const cover = new Float32Array(Math.ceil(view.width));
  const strongest = new Float32Array(cover.length);
  /** @type {string[]} */
  const colours = new Array(cover.length).fill('');
  for (let i = frontTaskAt(lane, view.from); i < lane.length && lane[i].start < view.to; i++) {
    const task = lane[i];
    const [left, right] = [xOfCycle(view, task.front), xOfCycle(view, task.end)];
    if (right - left >= WIDE_TASK_PIXELS) {
      drawWideTask(pen, view, task, top, height);
      continue;
    }
    for (let x = Math.max(0, Math.floor(left)); x < Math.min(right, cover.length); x++) {
      const weight = (Math.min(right, x + 1) - Math.max(left, x)) * taskOpacity(view, task) ** 2;
      cover[x] += weight;
      if (weight > strongest[x]) [strongest[x], colours[x]] = [weight, task.label.colour];
    }
  }
  // The root keeps a lone short task visible, and the steps let neighbours be drawn together.
  const opacity = (/** @type {number} */ x) => Math.min(1, Math.ceil(6 * Math.sqrt(cover[x])) / 6);
  for (let x = 0, end = 1; x < cover.length; x = end++) {
    while (colours[end] === colours[x] && opacity(end) === opacity(x)) end++;
    if (!colours[x]) continue;
    pen.globalAlpha = opacity(x);
    pen.fillStyle = colours[x];
    pen.fillRect(x, top, end - x, height);
  }
}

/** @param {Run} run @returns {{places: LanePlaces, height: number}} */
function placeLanes(run) {
  const used = run.cores.filter((core) => run.lanes[core.core].length > 0);
  const height = clamp(Math.floor(520 / used.length), 7, 22);
  const places = new Map();
  let top = 0;
  used.forEach((core, i) => {
    if (i > 0 && core.kind !== used[i - 1].kind) top += 8;
    places.set(core.core, {top, height: height - 1});
    top += height;
  });
  return {places, height: top};
}

/** @param {LanePlaces} places @param {View} view @param {Task} task */
function taskBox(places, view, task) {
  const {top, height} = places.get(task.core) || {top: 0, height: 0};
  const [x, width] = spanPixels(view, task.start, task.end);
  return {x, width, top, height, middle: top + height / 2};
}

/**
 * Adds a task's outline to the pen's path, and a line from the end of `earlier` to its start.
 * @param {CanvasRenderingContext2D} pen @param {LanePlaces} places @param {View} view
 * @param {Task} task @param {Task | undefined} earlier
 */
function traceTask(pen, places, view, task, earlier) {
  const box = taskBox(places, view, task);
  pen.rect(box.x, box.top, box.width, box.height);
  if (!earlier || earlier.core === task.core) return;
  const from = taskBox(places, view, earlier);
  pen.moveTo(Math.min(box.x, from.x + from.width), from.middle);
  pen.lineTo(Math.min(box.x, from.x + from.width), box.middle);
  pen.lineTo(box.x, box.middle);
}

/**
 * Tasks that start within a few pixels of the last one drawn are skipped, or they would be a blot.
 * @param {CanvasRenderingContext2D} pen @param {LanePlaces} places @param {View} view
 * @param {Task[]} path
 */
function traceCriticalPath(pen, places, view, path) {
  /** @type {Task | undefined} */
  let earlier;
  for (const task of path) {
    const x = xOfCycle(view, task.start);
    const isCrowded = earlier && xOfCycle(view, task.end) - xOfCycle(view, earlier.end) < 4;
    if (isCrowded && x > 0) continue;
    traceTask(pen, places, view, task, earlier);
    if (x > view.width) break;
    earlier = task;
  }
}

/**
 * The nearest within a few pixels.
 * @param {Task[]} lane @param {View} view @param {number} x
 */
function taskNear(lane, view, x) {
  const distance = (/** @type {Task} */ task) =>
    Math.max(xOfCycle(view, task.front) - x, x - xOfCycle(view, task.end));
  const index = frontTaskAt(lane, cycleAtX(view, x));
  return lane.slice(index, index + 2).filter((task) => distance(task) < 3)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/**
 * @param {Run} run @param {Task} task @param {string | null} line
 * @returns {import('./types.js').Tip}
 */
function describeTask(run, task, line) {
  const releaser = run.tasks[task.releaser];
  return {title: task.label.name, facts: [
    ['task', `${task.id} on ${run.cores[task.core].name}`],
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

/** @param {Run} run @returns {import('./types.js').Track} */
export function laneTrack(run) {
  const {places, height} = placeLanes(run);
  const path = run.tasks.filter((task) => task.critical).sort((a, b) => a.start - b.start);
  const lines = new Map(unpack(run.data.sites).map((row) => [row.site, `${row.file}:${row.line}`]));
  return {
    height,
    drawNames(pen, inks) {
      for (const [core, place] of places) {
        const {name, number} = run.cores[core];
        if (place.height + 1 >= NAMED_LANE_HEIGHT || number % 4 === 0)
          drawName(pen, inks.muted, name, place.top + place.height / 2 + 1);
      }
    },
    draw(pen, inks, view) {
      for (const [core, place] of places) {
        pen.globalAlpha = 1;
        pen.fillStyle = inks.well;
        pen.fillRect(0, place.top, view.width, place.height);
        drawLane(pen, view, run.lanes[core], place.top, place.height);
      }
      pen.globalAlpha = 1;
      pen.strokeStyle = inks.ink;
      pen.lineWidth = 1.25;
      pen.beginPath();
      traceCriticalPath(pen, places, view, path);
      pen.stroke();
    },
    hover(pen, inks, view, x, y) {
      const lane = [...places].find(([, at]) => y >= at.top && y < at.top + at.height + 1);
      const task = lane && taskNear(run.lanes[lane[0]], view, x);
      if (!task) return null;
      pen.strokeStyle = inks.ink;
      pen.lineWidth = 2;
      pen.beginPath();
      traceTask(pen, places, view, run.tasks[task.releaser], undefined);
      traceTask(pen, places, view, task, run.tasks[task.releaser]);
      pen.stroke();
      return describeTask(run, task, lines.get(task.site) || null);
    },
  };
}
