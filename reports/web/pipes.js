// What the cores and their pipes did with their cycles.
import {rampLegend, shareFacts, stackedBar, usedLegend} from './bars.js';
import {groupBy, sumOf} from './data.js';
import {card, html} from './dom.js';
import {countText, percentText} from './format.js';
import {HUES, heatColour} from './palette.js';
import {usedCores} from './run.js';
import {sortableTable, textColumn} from './table.js';
import {withTip} from './tooltip.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./types.js').Category & {key: string}} State Its column is KEY_cycles. */

/**
 * In the order in which data flows.
 * @type {Record<string, Record<string, string>>}
 */
export const PIPE_ROLES = {
  cube: {S: 'scalar loops', MTE2: 'loads', MTE1: 'L1 to L0', M: 'cube', FIX: 'out of L0C',
    MTE3: 'stores'},
  vector: {S: 'scalar loops', MTE2: 'loads', V: 'vector unit', MTE3: 'stores'},
};

/** @type {State[]} */
export const PIPE_STATES = [
  {key: 'working', name: 'working', colour: HUES.blue},
  {key: 'l2', name: 'waiting for L2', colour: HUES.pink},
  {key: 'hbm', name: 'waiting for HBM', colour: HUES.red},
  {key: 'flag_mte2', name: 'flag from MTE2', colour: HUES.amber},
  {key: 'flag_mte1', name: 'flag from MTE1', colour: HUES.sand},
  {key: 'flag_m', name: 'flag from M', colour: HUES.sky},
  {key: 'flag_fix', name: 'flag from FIX', colour: HUES.green},
  {key: 'flag_v', name: 'flag from V', colour: HUES.teal},
  {key: 'flag_mte3', name: 'flag from MTE3', colour: HUES.brown},
  {key: 'scalar', name: 'waiting for the scalar unit', colour: HUES.olive},
  {key: 'other_core', name: 'waiting for another core', colour: HUES.wine},
  {key: 'previous_task', name: 'previous task', colour: HUES.violet},
  {key: 'barrier', name: 'barrier', colour: HUES.lilac},
  {key: 'full_queue', name: 'another queue is full', colour: HUES.slate},
  {key: 'idle', name: 'idle', colour: HUES.faint},
];

/** @type {State[]} */
const CORE_STATES = [
  {key: 'running', name: 'running', colour: HUES.blue},
  {key: 'dependencies', name: 'waiting for other tasks', colour: HUES.amber},
  {key: 'dispatch', name: 'dispatch', colour: HUES.violet},
  {key: 'stitch', name: 'next stitch window', colour: HUES.lilac},
  {key: 'launch', name: 'launch', colour: HUES.grey},
  {key: 'no_work', name: 'no work left', colour: HUES.faint},
];

/** @param {State[]} states @param {Row[]} rows @returns {number[]} */
function stateCycles(states, rows) {
  return states.map(({key}) => sumOf(rows, (row) => row[`${key}_cycles`]));
}

/** @param {Run} run @returns {string[]} */
function usedKinds(run) {
  return Object.keys(PIPE_ROLES).filter((kind) => usedCores(run, kind).length > 0);
}

/**
 * The pipes of one kind of core that did anything, each with its row on every such core.
 * @param {Run} run @param {string} kind @returns {[string, Row[]][]}
 */
function usedPipes(run, kind) {
  const ofKind = run.pipes.filter((row) => run.cores[row.core].kind === kind);
  const byName = groupBy(ofKind, (row) => row.pipe);
  return Object.keys(PIPE_ROLES[kind])
    .map((pipe) => /** @type {[string, Row[]]} */ ([pipe, byName.get(pipe) || []]))
    .filter(([, rows]) => rows.some((row) => row.busy_cycles > 0));
}

/** @param {Run} run @param {Row} pipe */
function pipeCell(run, pipe) {
  const core = run.cores[pipe.core];
  const share = pipe.busy_cycles / run.cycles;
  const cell = core.tasks
    ? html('div', {style: `background: ${heatColour(share)}`}, [countText(100 * share)])
    : html('div', {class: 'void'}, ['–']);
  return withTip(cell, () => ({
    title: `${core.name}, ${pipe.pipe}: busy for ${percentText(share)}`,
    facts: shareFacts(PIPE_STATES, stateCycles(PIPE_STATES, [pipe])),
  }));
}

/** @param {Run} run @param {string} kind */
function pipeGrid(run, kind) {
  const cores = run.cores.filter((core) => core.kind === kind);
  const style = `grid-template-columns: 116px repeat(${cores.length}, minmax(20px, 1fr))`;
  return html('div', {class: 'heat', style}, [
    html('div', {class: 'side'}, [html('b', {}, [`${kind} core`])]),
    ...cores.map((core) => html('div', {class: 'top'}, [String(core.number)])),
    ...usedPipes(run, kind).flatMap(([pipe, rows]) => [
      html('div', {class: 'side'}, [`${PIPE_ROLES[kind][pipe]}, ${pipe}`]),
      ...rows.map((row) => pipeCell(run, row)),
    ]),
  ]);
}

/** @param {Run} run */
export function pipeUseCard(run) {
  return card('pipe-use', 'Pipe use by core',
    'The percentage of the whole run with an instruction in flight, waits for memory included.',
    [...usedKinds(run).map((kind) => pipeGrid(run, kind)), rampLegend('0%', '100%')]);
}

/**
 * @param {string} title @param {State[]} states
 * @param {{name: string, amounts: number[]}[]} rows
 */
function statesTable(title, states, rows) {
  const total = (/** @type {Row} */ row) => sumOf(row.amounts, Number);
  const firstShare = (/** @type {Row} */ row) => row.amounts[0] / total(row);
  return [
    sortableTable([
      textColumn(title, 'name'),
      {title: states[0].name.replace(/^./, (letter) => letter.toUpperCase()), value: firstShare,
        show: percentText, style: 'number'},
      {title: 'All cycles', value: firstShare, style: 'wide',
        show: (_, row) => stackedBar(row.name, states, row.amounts, total(row))},
    ], rows),
    usedLegend(states, rows.map((row) => row.amounts)),
  ];
}

/** @param {Run} run */
export function pipeStatesCard(run) {
  const rows = usedKinds(run).flatMap((kind) => usedPipes(run, kind).map(([pipe, all]) => ({
    name: `${kind} ${pipe}`,
    amounts: stateCycles(PIPE_STATES, all.filter((row) => run.cores[row.core].tasks > 0)),
  })));
  return card('pipe-states', 'Why pipes stall', 'Every cycle of each pipe, over the cores used.',
    statesTable('Pipe', PIPE_STATES, rows));
}

/** @param {Run} run */
export function coreStatesCard(run) {
  const rows = usedKinds(run).flatMap((kind) => {
    const cores = run.cores.filter((core) => core.kind === kind)
      .sort((a, b) => b.running_cycles - a.running_cycles);
    const [busiest, idlest] = [cores[0], cores[cores.length - 1]];
    return [
      {name: `all ${kind} cores`, amounts: stateCycles(CORE_STATES, cores)},
      {name: `busiest: ${busiest.name}`, amounts: stateCycles(CORE_STATES, [busiest])},
      {name: `idlest: ${idlest.name}`, amounts: stateCycles(CORE_STATES, [idlest])},
    ];
  });
  return card('core-states', 'Why cores idle', 'Every cycle of each core, used or not.',
    statesTable('Cores', CORE_STATES, rows));
}
