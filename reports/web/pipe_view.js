// The pipes of the task or the core that was chosen on the timeline, and their instructions.
import {keyed, legend} from './bars.js';
import {groupBy, maxOf, minOf, queueUp, sumOf} from './data.js';
import {button, commandBox, html, note} from './dom.js';
import {countText} from './format.js';
import {awaitedText, describeSpan, hasSpans, readSpans, stallsOf} from './instructions.js';
import {Lanes} from './lanes.js';
import {PIPE_ROLES} from './pipes.js';
import {rerunCommand, traceCommand} from './run.js';
import {numberColumn, sortableTable, textColumn} from './table.js';
import {Timeline} from './timeline.js';
import {axisTrack} from './tracks.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Span} Span */
/** @typedef {import('./types.js').Task} Task */

const PIPE_LANE_HEIGHT = 22;

/** @param {Row} core @param {Span[]} spans @returns {Lanes<Span>} */
function pipeLanes(core, spans) {
  const roles = PIPE_ROLES[core.kind];
  const byPipe = groupBy(spans, (span) => span.pipe);
  const pipes = [...new Set([...Object.keys(roles), ...byPipe.keys()])]
    .filter((pipe) => byPipe.has(pipe));
  const lanes = pipes.map((pipe, i) => ({
    key: pipe,
    name: roles[pipe] ? `${pipe} ${roles[pipe]}` : 'all pipes',
    top: i * (PIPE_LANE_HEIGHT + 3),
    height: PIPE_LANE_HEIGHT,
    bars: byPipe.get(pipe) || [],
  }));
  lanes.forEach(({bars}) => queueUp(bars));
  return new Lanes(lanes, describeSpan, (span) => span.setter);
}

/** @param {Span[]} spans */
function stateLegend(spans) {
  const states = spans.flatMap((span) =>
    [span.state, ...span.stalls.filter((stall, i) => stall.cycles > 0 && span.parts[i])]);
  return legend([...groupBy(states, ({name}) => name).values()].map(([state]) => keyed(state)));
}

/**
 * In the order of the code. Pressing an instruction's number finds it in the pipes.
 * @param {Span[]} spans @param {boolean} namesTasks
 * @param {(place: {task: Task, index: number}) => void} find
 */
function instructionTable(spans, namesTasks, find) {
  /** @param {string | null} text @param {Span} place */
  const link = (text, place) => button(text, () => find(place), {class: 'link'});
  const rows = [...spans].sort((a, b) => a.task.start - b.task.start || a.index - b.index)
    .map((span) => ({...span, span, stalled: sumOf(stallsOf(span), ({cycles}) => cycles) || null}));
  return sortableTable([
    {title: 'Task', style: 'number', value: ({task}) => (namesTasks ? task.id : null)},
    numberColumn('#', 'index', (index, {span}) => link(String(index), span)),
    {...textColumn('Instruction', 'text'), style: 'code'},
    textColumn('Pipe', 'pipe'),
    numberColumn('Start', 'start', countText),
    {title: 'Cycles', style: 'number', value: ({start, end}) => end - start, show: countText},
    {title: 'Stalls', value: ({stalled}) => stalled, show: (_, {span}) => html('div', {},
      stallsOf(span).map((stall) => html('div', {}, [keyed(stall, countText(stall.cycles))])))},
    {title: 'Waited for', value: ({span}) => awaitedText(span), style: 'code',
      show: (text, {setter, raiser}) => link(text, raiser || setter.workBefore || setter)},
    textColumn('Line', 'line'),
  ], rows, 20);
}

export class PipeView {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.title = html('h3', {}, ['Pipes and instructions']);
    this.body = html('div', {}, run.summary.has_timeline
      ? [note('Choose a task on the timeline, or a core, to see what its pipes executed.')]
      : this.withoutTimeline());
    this.heading = html('div', {class: 'controls titled'}, [this.title]);
    this.root = html('div', {class: 'card', id: 'pipes', tabindex: -1}, [this.heading, this.body]);
    /** @type {Span[]} */
    this.spans = [];
    /** @type {Timeline<Span> | null} */
    this.timeline = null;
    /** @type {(task: Task) => void} It is asked to have a task of another core shown. */
    this.onWanted = () => {};
  }

  /**
   * Chooses an instruction, after opening its task if that is not shown.
   * @param {{task: Task, index: number}} place
   */
  find({task, index}) {
    if (!this.spans.some((span) => span.task === task)) this.onWanted(task);
    if (!this.timeline) return;
    this.timeline.choose(
      this.spans.find((span) => span.task === task && span.index === index) || null);
    this.timeline.swimlane.root.focus();
  }

  withoutTimeline() {
    return [
      note('This run was stored without --timeline, so it has no instructions to show. ' +
        'This repeats it with them, and writes its page:'),
      commandBox(rerunCommand(this.run)),
    ];
  }

  /** @param {Row} core @param {Task[]} all @param {Task[]} kept */
  whatIsMissing(core, all, kept) {
    const missing = all.filter((task) => !hasSpans(this.run, task));
    if (missing.length === 0) return [];
    const which = kept.length ? `${countText(missing.length)} of these tasks` : 'these';
    return [
      note(`The run has too many instructions for a page, which leaves out those of ${which}. ` +
        'This writes them as a trace for Perfetto:'),
      commandBox(traceCommand(this.run, core, missing[0].start, maxOf(missing, ({end}) => end))),
    ];
  }

  /** @param {Row} core @param {Task[]} tasks */
  pipesOf(core, tasks) {
    const spans = this.spans = tasks.flatMap((task) => readSpans(this.run, task));
    if (spans.length === 0) return [];
    const timeline = new Timeline(this.run, [axisTrack(this.run, true)], pipeLanes(core, spans), {
      first: minOf(tasks, ({start}) => start),
      last: Math.max(maxOf(tasks, ({end}) => end), maxOf(spans, ({end}) => end)),
      item: 'instruction',
      lane: 'pipe',
    });
    this.timeline = timeline;
    const {first, last} = timeline.view;
    const start = minOf(spans, (span) => span.start);
    const startsLate = start - first > (last - first) / 10;
    if (startsLate) timeline.show(start, last - start);
    const cause = this.run.summary.sched === 'static' ? 'its pipes finish earlier tasks'
      : 'the scalar unit fetches arguments and code';
    const delay = `The first instruction starts ${countText(start - first)} cycles into its ` +
      `task, while ${cause}. `;
    return [
      note(`${startsLate ? delay : ''}Thin bars are waits. A transfer’s waits for memory are ` +
        'summed at its end.'),
      timeline.controls([]),
      timeline.swimlane.root,
      stateLegend(spans),
      timeline.readout,
      instructionTable(spans, tasks.length > 1, (place) => this.find(place)),
    ];
  }

  /** @param {string} title @param {Row} core @param {Task[]} tasks */
  show(title, core, tasks) {
    if (!this.run.summary.has_timeline) return;
    if (this.timeline) this.timeline.close();
    this.timeline = null;
    const kept = tasks.filter((task) => hasSpans(this.run, task));
    this.title.textContent = title;
    this.body.replaceChildren(...this.whatIsMissing(core, tasks, kept),
      ...this.pipesOf(core, kept));
  }

  /** @param {Task} task */
  showTask(task) {
    const core = this.run.cores[task.lane];
    this.show(`Pipes of task ${task.id} (${task.label.name}) on ${core.name}`, core, [task]);
  }

  /** @param {Row} core */
  showCore(core) {
    this.show(`Pipes of ${core.name}`, core, this.run.lanes[core.core]);
  }

  /** Scrolls to it, and takes the keyboard there. */
  visit() {
    this.root.scrollIntoView();
    (this.timeline ? this.timeline.swimlane.root : this.root).focus({preventScroll: true});
  }
}
