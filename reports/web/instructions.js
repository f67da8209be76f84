// The instructions that tasks executed, read from the page's data when they are asked for.
import {countText} from './format.js';
import {HUES} from './palette.js';
import {PIPE_STATES} from './pipes.js';

/** @typedef {import('./types.js').Category} Category */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Span} Span */
/** @typedef {import('./types.js').Task} Task */

/** In the order of the columns of spans_sql in reports/html/instruction_data.c. */
const STALL_KEYS = ['l2', 'hbm', 'previous_task', 'full_queue'];
const MEMORY_STALLS = 2; // The first so many pass while the instruction is in flight.

/** @param {string} key @returns {Category} */
function pipeState(key) {
  return PIPE_STATES.find((state) => state.key === key) ||
    {name: 'waiting for a flag', colour: HUES.grey};
}

/**
 * What its pipe is doing meanwhile.
 * @param {Span} span
 */
function spanState({mnemonic, setter}) {
  if (mnemonic === 'barrier') return pipeState('barrier');
  if (mnemonic === 'cross_wait') return pipeState('other_core');
  if (mnemonic !== 'wait_flag') return pipeState('working');
  const from = setter ? setter.pipe.toLowerCase() : '';
  return pipeState(from === 's' ? 'scalar' : `flag_${from}`);
}

/** @param {Run} run @param {Task} task */
export function hasSpans(run, task) {
  return task.id in run.data.spans;
}

/**
 * Each pipe's are in order.
 * @param {Run} run @param {Task} task @returns {Span[]}
 */
export function readSpans(run, task) {
  const word = (/** @type {number} */ number) => run.data.words.rows[number][0];
  const code = run.data.code[task.routine];
  const spans = run.data.spans[task.id].map(([pipe, index, after, cycles, ...rest]) => {
    const text = word(code[index][0]).replace(/ +/, ' ');
    const start = task.start + after;
    const [raiserTask = 0, raiserIndex = 0] = rest.slice(STALL_KEYS.length);
    return /** @type {Span} */ ({
      task, index, text, start,
      mnemonic: text.split(' ')[0],
      line: word(code[index][1]) || null,
      pipe: word(pipe),
      lane: word(pipe),
      end: start + cycles,
      stalls: rest.slice(0, STALL_KEYS.length)
        .map((amount, i) => ({...pipeState(STALL_KEYS[i]), cycles: amount})),
      raiser: text.startsWith('cross_wait') ? {task: run.tasks[raiserTask], index: raiserIndex,
        core: run.cores[run.tasks[raiserTask].lane].name} : undefined,
    });
  });
  const byIndex = new Map(spans.map((span) => [span.index, span]));
  /** @type {Map<string, Span>} */
  const lastWork = new Map();
  for (const span of spans) {
    span.setter = byIndex.get(code[span.index][2]);
    span.state = spanState(span);
    span.isWait = span.state !== pipeState('working');
    span.label = {name: span.mnemonic, colour: span.state.colour};
    span.parts = span.stalls.slice(0, MEMORY_STALLS).map(({cycles, colour}) =>
      ({share: Math.min(1, cycles / (span.end - span.start)), colour}));
    span.workBefore = lastWork.get(span.pipe);
    if (!span.isWait && span.end > span.start) lastWork.set(span.pipe, span);
  }
  return spans;
}

/**
 * All that held it up. A wait is a stall from its start to its end.
 * @param {Span} span
 */
export function stallsOf(span) {
  const waited = {...span.state, cycles: span.isWait ? span.end - span.start : 0};
  return [waited, ...span.stalls].filter(({cycles}) => cycles > 0);
}

/**
 * Which counter it waited for, or which flag, and the work that had to end before that was set.
 * @param {Span} span
 */
export function awaitedText({text, setter, raiser}) {
  if (raiser) {
    return `counter ${text.split(' ')[1]}, raised by #${raiser.index} of task ${raiser.task.id} ` +
      `on ${raiser.core}`;
  }
  if (!setter) return null;
  const work = setter.workBefore;
  return `${setter.text.replace(/^\S+ (\w+), (\w+), /, '$1→$2 flag ')}, set by #${setter.index}` +
    (work ? ` after #${work.index} ${work.mnemonic}` : '');
}

/** @param {Span} span @returns {import('./types.js').Tip} */
export function describeSpan(span) {
  /** @type {[string, string | null][]} */
  const stalls = stallsOf(span).map(({name, cycles}) => [name, `${countText(cycles)} cycles`]);
  return {title: span.text, facts: [
    ['instruction', `#${span.index} of task ${span.task.id}, on ${span.pipe}`],
    ['line', span.line],
    ['starts at', `cycle ${countText(span.start)}`],
    ['lasts', `${countText(span.end - span.start)} cycles`],
    ...stalls,
    ['waited for', awaitedText(span)],
  ]};
}
