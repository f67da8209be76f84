// The data of a sweep, a tune or a validation, and what their pages share.
import {groupBy, unpack} from './data.js';
import {addSection, card} from './dom.js';
import {countText, microsText} from './format.js';
import {sortableTable, textColumn} from './table.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./table.js').Column} Column */

/**
 * @typedef {object} Sweep
 * @property {Row} counts `row_count`, `finished`, `ok`, `median_us` and `slowest_us`.
 * @property {Row[]} rows As in the result CSV.
 * @property {Row[]} ranked Those that ran, the fastest first.
 * @property {string[]} varying The settings that tell rows apart.
 * @property {string[]} fixed The other settings.
 * @property {Map<number, Row>} bounds Each run's `bound`, `reason`, `problem` and `command`.
 * @property {Row[][]} problems The ranked rows of each. Only those of one are rivals.
 * @property {Map<Row, Row[]>} rivals Each ranked row's problem.
 */

/** @param {import('./types.js').PageData} data @returns {Sweep} */
export function readSweep(data) {
  const rows = unpack(data.rows);
  const names = unpack(data.settings).map(({name}) => name);
  const varying = names.filter((name) => groupBy(rows, (row) => row[name]).size > 1);
  const ran = rows.filter((row) => row.status === 'ok');
  const bounds = new Map(unpack(data.bounds).map((row) => [row.run_id, row]));
  const byTime = (/** @type {Row[]} */ some) => [...some].sort((a, b) => a.time_us - b.time_us);
  const problemOf = (/** @type {Row} */ row) => (bounds.get(row.run_id) || {}).problem;
  const problems = [...groupBy(ran, problemOf).values()].map(byTime);
  return {
    rows, varying, bounds, problems,
    ranked: byTime(ran),
    rivals: new Map(problems.flatMap((rivals) => rivals.map((row) => [row, rivals]))),
    counts: unpack(data.sweep)[0],
    fixed: names.filter((name) => !varying.includes(name)),
  };
}

/**
 * What was worked out for a row that ran.
 * @param {Sweep} sweep @param {Row} row @returns {Row}
 */
export function rowRun(sweep, row) {
  return sweep.bounds.get(row.run_id) || {};
}

/**
 * The rows that solve the same problem as one that ran, itself included, the fastest first.
 * @param {Sweep} sweep @param {Row} row @returns {Row[]}
 */
export function rivalsOf(sweep, row) {
  return sweep.rivals.get(row) || [];
}

/**
 * The settings that tell problems apart, and no two rows of one.
 * @param {Sweep} sweep
 */
export function problemSettings({varying, ranked, problems}) {
  const isSame = (/** @type {Row[]} */ rows, /** @type {string} */ name) =>
    rows.every((row) => row[name] === rows[0][name]);
  return varying.filter((name) =>
    !isSame(ranked, name) && problems.every((rows) => isSame(rows, name)));
}

/** @param {Row} row @returns {string | null} */
export function rowName(row) {
  return row.id || row.layer || null;
}

/** @param {Sweep} sweep @param {Row} row @returns {string | null} */
export function rowBound(sweep, row) {
  return rowRun(sweep, row).bound || null;
}

/** @param {Sweep} sweep @param {Row} row @returns {[string, string | null][]} */
export function settingFacts(sweep, row) {
  return sweep.varying.map((name) => [name, row[name] === null ? null : String(row[name])]);
}

/** @param {Sweep} sweep @param {Row} row @returns {import('./types.js').Tip} */
export function describeRow(sweep, row) {
  return {
    title: `${rowName(row) || `run ${row.run_id}`}: ${microsText(row.time_us)}`,
    facts: [...settingFacts(sweep, row), ['bound', rowBound(sweep, row)]],
  };
}

/** @param {Sweep} sweep @returns {Column[]} */
export function settingColumns(sweep) {
  return [{title: 'Name', value: rowName}, ...sweep.varying.map((name) => textColumn(name, name))];
}

/** @param {Row} row */
function isAbandoned(row) {
  return row.status === 'abandoned';
}

/** @param {Sweep} sweep @returns {[string, string | null, string]} */
export function countFigure({counts, rows}) {
  const abandoned = rows.filter(isAbandoned).length;
  const failed = counts.finished - counts.ok - abandoned;
  const waiting = counts.row_count - counts.finished;
  const asides = [
    failed && `${countText(failed)} failed`,
    abandoned && `${countText(abandoned)} abandoned`,
    waiting && `${countText(waiting)} not run`,
  ];
  return ['Configurations', countText(counts.row_count),
    asides.filter(Boolean).join(', ') || 'all ran'];
}

/** @param {Sweep} sweep */
export function addFailures(sweep) {
  const failed = sweep.rows.filter((row) => row.status !== 'ok');
  if (failed.length === 0) return;
  addSection(failed.every(isAbandoned) ? 'Abandoned' : 'Failures', [card('failed', 'Not timed',
    'An illegal configuration was refused; one with a fault ran wrongly.' +
    (failed.some(isAbandoned) ? ' An abandoned one was too slow to win.' : ''), [sortableTable([
      ...settingColumns(sweep),
      textColumn('Status', 'status'),
      {...textColumn('Error', 'error'), style: 'prose'},
    ], failed, 4)])]);
}
