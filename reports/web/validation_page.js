// The page of a validation: simulated times against measured ones.
import {keyed, legend} from './bars.js';
import {maxOf, minOf, unpack} from './data.js';
import {addSection, card, headline, html, sideBySide} from './dom.js';
import {changeText, countText, microsText, percentText, tickText} from './format.js';
import {seriesColour} from './palette.js';
import {linearAxis, logAxis, plotDot, plotFrame, plotLine} from './plot.js';
import {addFailures, countFigure, readSweep, rowBound, rowName, settingColumns,
  settingFacts} from './sweep.js';
import {numberColumn, sortableTable, textColumn} from './table.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./sweep.js').Sweep} Sweep */

const ERROR_BAND = 0.1;

/**
 * Gives what a row's tooltip says besides its times.
 * @typedef {(row: Row) => [string, string | null][]} Facts
 */

/**
 * @typedef {object} Validation
 * @property {Facts} facts
 * @property {Row[]} rows Those with both times.
 * @property {Map<string, string>} colours By the name of the set.
 */

/** @param {Row} row @returns {string} */
function setName(row) {
  return row.set || '(no set)';
}

/** @param {Sweep} sweep @param {Row[]} sets @param {Row} pairCounts */
function validationHeadline(sweep, sets, pairCounts) {
  const all = sets[sets.length - 1];
  if (!all) return headline([countFigure(sweep)]);
  return headline([
    ['Mean error', percentText(all.mean_error), `absolute, over ${countText(all.rows)} rows`],
    ['Median error', percentText(all.median_error), 'absolute'],
    ['Worst error', percentText(all.worst_error), all.worst_row],
    ['Bias', changeText(all.signed_error), 'the mean with its sign'],
    ['Pairs in order', pairCounts.all ? `${pairCounts.right} of ${pairCounts.all}` : null,
      'within groups'],
    countFigure(sweep),
  ]);
}

/**
 * @param {Validation} validation @param {import('./plot.js').Plot} plot @param {string} upColumn
 */
function plotMeasurements({facts, rows, colours}, plot, upColumn) {
  for (const row of rows) {
    plotDot(plot, [row.measured_us, row[upColumn]], colours.get(setName(row)) || '', 4, () => ({
      title: rowName(row) || `run ${row.run_id}`,
      facts: [
        ['measured', microsText(row.measured_us)],
        ['simulated', microsText(row.simulated_us)],
        ['error', changeText(row.relative_error)],
        ['set', row.set || null],
        ...facts(row),
      ],
    }));
  }
  return [plot.root, legend([...colours].map(([name, colour]) => keyed({name, colour})))];
}

/** @param {Row[]} rows Those with both times. @param {Facts} facts */
export function agreementCards(rows, facts) {
  const colours = new Map([...new Set(rows.map(setName))].map((set, i) => [set, seriesColour(i)]));
  const validation = {rows, colours, facts};
  const low = minOf(rows, (row) => Math.min(row.measured_us, row.simulated_us)) / 1.5;
  const high = maxOf(rows, (row) => Math.max(row.measured_us, row.simulated_us)) * 1.5;
  const measured = logAxis('Measured (µs)', low, high);
  const [under, over] = [1 - ERROR_BAND, 1 + ERROR_BAND];

  const times = plotFrame(measured, logAxis('Simulated (µs)', low, high), 420);
  plotLine(times, [[low, low], [low, low * over], [high / over, high], [high, high],
    [high, high * under], [low / under, low]], 'band');
  plotLine(times, [[low, low], [high, high]]);

  const reach = Math.max(1.5 * ERROR_BAND, maxOf(rows, (row) => Math.abs(row.relative_error)));
  const errorAxis = linearAxis('Error of the simulation', Math.max(-1, -reach), reach);
  errorAxis.text = (error) =>
    `${error > 0 ? '+' : ''}${tickText(100 * error)}%`.replace('-', '−');
  const errors = plotFrame(measured, errorAxis, 420);
  plotLine(errors, [[low, -ERROR_BAND], [low, ERROR_BAND], [high, ERROR_BAND], [high, -ERROR_BAND]],
    'band');
  plotLine(errors, [[low, 0], [high, 0]]);

  return sideBySide([
    card('times', 'Simulated against measured',
      `On the line they agree; the band is ±${100 * ERROR_BAND}%.`,
      plotMeasurements(validation, times, 'simulated_us')),
    card('errors', 'Error by length of run', 'Above the line, the simulated time is too long.',
      plotMeasurements(validation, errors, 'relative_error')),
  ]);
}

/** @param {Row[]} sets */
function setsCard(sets) {
  return card('sets', 'By set', 'Errors are absolute, but for the bias.', [sortableTable([
    textColumn('Set', 'set'),
    numberColumn('Rows', 'rows', countText),
    numberColumn('Mean', 'mean_error', percentText),
    numberColumn('Median', 'median_error', percentText),
    numberColumn('Bias', 'signed_error', changeText),
    numberColumn('Worst', 'worst_error', percentText),
    textColumn('Worst row', 'worst_row'),
  ], sets)]);
}

/** @param {Sweep} sweep */
function measurementsCard(sweep) {
  const size = (/** @type {Row} */ row) => Math.abs(row.relative_error);
  const [name, ...settings] = settingColumns(sweep);
  return card('measurements', 'Every measurement',
    'The largest errors first. Press a heading to sort.', [sortableTable([
      name,
      numberColumn('Measured', 'measured_us', microsText),
      numberColumn('Simulated', 'simulated_us', microsText),
      numberColumn('Error', 'relative_error', changeText),
      {title: 'Bound', value: (row) => rowBound(sweep, row)},
      numberColumn('Run', 'run_id', String),
      ...settings,
    ], [...sweep.ranked].sort((a, b) => size(b) - size(a)))]);
}

/** @param {Row[]} pairs @param {Row} pairCounts */
function pairsCard(pairs, pairCounts) {
  const cut = pairs.length < pairCounts.all
    ? ` These are the first ${countText(pairs.length)}.` : '';
  return pairs.length > 0 && card('pairs', 'Pairs of one group',
    `Whether the simulation picks the one that was measured to be faster.${cut}`, [sortableTable([
      textColumn('Group', 'group'),
      textColumn('Faster', 'faster'),
      textColumn('Slower', 'slower'),
      numberColumn('Measured gap', 'measured_gap', changeText),
      numberColumn('Simulated gap', 'simulated_gap', changeText),
      {...textColumn('Order', 'order'),
        show: (order) => html('span', {class: order === 'right' ? 'good' : 'bad'}, [order])},
    ], pairs, 10)]);
}

/** @param {import('./types.js').PageData} data */
export function drawValidationPage(data) {
  const sweep = readSweep(data);
  const [sets, pairs, [pairCounts]] = [data.sets, data.pairs, data.pair_counts].map(unpack);
  const rows = sweep.rows.filter((row) => row.relative_error !== null);
  const facts = (/** @type {Row} */ row) => settingFacts(sweep, row);
  addSection(null, [validationHeadline(sweep, sets, pairCounts)]);
  if (rows.length > 0) addSection('Agreement', [agreementCards(rows, facts), setsCard(sets)]);
  if (sweep.ranked.length > 0)
    addSection('Rows', [measurementsCard(sweep), pairsCard(pairs, pairCounts)]);
  addFailures(sweep);
}
