// The critical path, summed by label and by kernel line.
import {keyed, stackedBar, usedLegend} from './bars.js';
import {groupBy, maxOf, sumOf, unpack} from './data.js';
import {card, html} from './dom.js';
import {countText, percentText} from './format.js';
import {HUES} from './palette.js';
import {timeText} from './run.js';
import {numberColumn, sortableTable, textColumn} from './table.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */

/** @param {Run} run @param {Row[]} parts @returns {{cycles: number, amounts: number[]}} */
function sumPath(run, parts) {
  const amounts = run.spent.map(() => 0);
  for (const part of parts) amounts[part.spent] += part.cycles;
  return {cycles: sumOf(amounts, Number), amounts};
}

/**
 * @param {Run} run @param {import('./table.js').Column[]} leading
 * @param {Row[]} rows Each has a `name`, and what sumPath gives.
 * @param {number} firstRows
 */
function pathTable(run, leading, rows, firstRows) {
  const longest = maxOf(rows, (row) => row.cycles);
  return [
    sortableTable([
      ...leading,
      numberColumn('Time', 'cycles', (cycles) => timeText(run, cycles)),
      numberColumn('Share', 'cycles', (cycles) => percentText(cycles / run.cycles)),
      {title: 'Spent on', value: (row) => row.cycles, style: 'wide',
        show: (_, row) => stackedBar(row.name, run.spent, row.amounts, longest)},
    ], rows.sort((a, b) => b.cycles - a.cycles), firstRows),
    usedLegend(run.spent, rows.map((row) => row.amounts)),
  ];
}

/** @param {Run} run */
export function pathByLabelCard(run) {
  const parts = groupBy(unpack(run.data.path), (part) => part.label);
  const outside = {label: null, name: '(outside tasks)', colour: HUES.faint};
  const rows = [...run.labels, outside].map((label) =>
    ({...label, ...sumPath(run, parts.get(label.label) || [])}));
  return card('path-by-label', 'Critical path by label',
    'The chain of instructions and waits that sets the run’s time. It adds up to 100%.',
    pathTable(run, [
      {...textColumn('Label', 'name'), show: (name, {colour}) => keyed({name, colour})},
      numberColumn('Tasks', 'tasks', countText),
    ], rows, 12));
}

/** @param {Run} run */
export function pathByLineCard(run) {
  const place = (/** @type {Row} */ row) => `${row.file}:${row.line}`;
  const parts = groupBy(unpack(run.data.path), place);
  const rows = unpack(run.data.lines).map((line) =>
    ({name: place(line), text: line.text, ...sumPath(run, parts.get(place(line)) || [])}));
  return rows.length > 0 && card('path-by-line', 'Critical path by kernel line',
    'The lines that hold most of it. What a whole task costs, such as its dispatch, goes to the ' +
    'line of its first op.',
    pathTable(run, [
      textColumn('Line', 'name'),
      {...textColumn('Source', 'text'), show: (text) => html('code', {}, [text])},
    ], rows, 8));
}
