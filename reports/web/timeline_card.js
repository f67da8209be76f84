// The timeline of a run's tasks, with the pipes of the chosen one beneath it.
import {keyed, legend} from './bars.js';
import {button, commandBox, html, note, panel} from './dom.js';
import {countText} from './format.js';
import {PipeView} from './pipe_view.js';
import {rerunCommand, traceCommand} from './run.js';
import {taskLanes} from './task_lanes.js';
import {Timeline} from './timeline.js';
import {axisTrack, counterTracks, pathTrack} from './tracks.js';

/** @typedef {import('./types.js').Run} Run */
/** @typedef {Timeline<import('./types.js').Task>} TaskTimeline */

const MOST_LEGEND_LABELS = 60;

/** @param {TaskTimeline} timeline */
function criticalOnlyBox(timeline) {
  const box = html('input', {type: 'checkbox', id: 'critical-only'});
  box.addEventListener('change', () => {
    timeline.view.criticalOnly = box.checked;
    timeline.redraw();
  });
  return html('label', {}, [box, 'Only the critical path']);
}

/**
 * Pressing a label picks out its tasks.
 * @param {TaskTimeline} timeline
 */
function labelLegend(timeline) {
  const {run, view} = timeline;
  const labels = run.labels.slice(0, MOST_LEGEND_LABELS);
  const keys = labels.map((label) => button(keyed({name: label.name, colour: label.colour}), () => {
    view.label = view.label === label ? null : label;
    keys.forEach((key, i) => key.setAttribute('aria-pressed', String(labels[i] === view.label)));
    timeline.redraw();
  }, {'aria-pressed': 'false'}));
  const unlisted = run.labels.length - labels.length;
  const all = legend([...keys, unlisted > 0 && `and ${countText(unlisted)} more`]);
  all.id = 'labels';
  return all;
}

/**
 * Lets a task, a core's name or a menu of the cores open the pipes. It gives that menu.
 * @param {TaskTimeline} timeline @param {PipeView} pipes
 */
function connectPipes(timeline, pipes) {
  const cores = timeline.lanes.lanes.map(({key}) => timeline.run.cores[Number(key)]);
  const menu = html('select', {id: 'core'}, [
    html('option', {value: '', disabled: '', selected: ''}, ['a core']),
    ...cores.map((core) => html('option', {value: core.core}, [core.name])),
  ]);
  const showCore = () => {
    timeline.choose(null);
    pipes.showCore(timeline.run.cores[Number(menu.value)]);
  };
  menu.addEventListener('change', showCore);
  timeline.onChoose = (task) => {
    menu.value = '';
    pipes.showTask(task);
  };
  timeline.onChooseLane = ({key}) => {
    menu.value = String(key);
    showCore();
    pipes.visit();
  };
  pipes.onWanted = (task) => timeline.choose(task);
  timeline.onOpen = () => pipes.visit();
  timeline.buttons.append(button('Its pipes ↓', timeline.onOpen, {id: 'open-pipes'}));
  return html('label', {}, ['Show', menu]);
}

/** @param {Run} run */
export function timelineCards(run) {
  if (!run.summary.has_tasks) {
    return [panel([
      note('This run was stored without its tasks, as a sweep’s runs are. ' +
        'This repeats it with its tasks and instructions, and writes its page:'),
      commandBox(rerunCommand(run)),
    ])];
  }
  const timeline = new Timeline(run, [axisTrack(run), pathTrack(run), ...counterTracks(run)],
    taskLanes(run), {first: 0, last: run.cycles, item: 'task', lane: 'core'});
  if (run.tasks.length === 0) {
    return [panel([
      timeline.controls([]),
      timeline.swimlane.root,
      note(`${countText(run.totals.tasks)} tasks are too many for a page. ` +
        'This writes one core’s as a trace for Perfetto:'),
      commandBox(traceCommand(run, run.cores.filter((core) => core.tasks)[0], 0, run.cycles)),
    ])];
  }
  const pipes = new PipeView(run);
  const coreMenu = connectPipes(timeline, pipes);
  if (run.summary.has_timeline) pipes.heading.append(coreMenu);
  return [
    panel([
      timeline.controls([criticalOnlyBox(timeline)]),
      labelLegend(timeline),
      timeline.swimlane.root,
      timeline.readout,
    ]),
    pipes.root,
  ];
}
