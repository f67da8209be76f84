// The page of a sweep or a tune.
import {meter} from './bars.js';
import {addSection, card, commandBox, copyButton, factList, headline, html, note, panel,
  sideBySide} from './dom.js';
import {bytesText, changeText, countText, factorText, microsText, percentText} from './format.js';
import {addFailures, countFigure, problemSettings, readSweep, rivalsOf, rowBound, rowName, rowRun,
  settingColumns} from './sweep.js';
import {heatMapCard, progressCard, settingCard} from './sweep_plots.js';
import {numberColumn, sortableTable, textColumn} from './table.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./sweep.js').Sweep} Sweep */

const MOST_SETTING_PLOTS = 24;

/** @param {Sweep} sweep @param {boolean} isTune */
function sweepHeadline(sweep, isTune) {
  const {ranked, rows, counts} = sweep;
  /** @param {string} name @param {number} us @returns {[string, string | null, string]} */
  const figure = (name, us) =>
    [name, microsText(us), `${factorText(us / ranked[0].time_us)} the fastest`];
  if (ranked.length === 0) return headline([countFigure(sweep)]);
  if (sweep.problems.length > 1) {
    return headline([
      ['Problems', countText(sweep.problems.length), 'each is ranked alone'],
      countFigure(sweep),
    ]);
  }
  return headline([
    ['Fastest', microsText(ranked[0].time_us), `run ${ranked[0].run_id}`],
    isTune ? figure('At the start', rows[0].time_us) : figure('Median', counts.median_us),
    figure('Slowest', counts.slowest_us),
    countFigure(sweep),
  ]);
}

/** @param {Sweep} sweep */
function winnerCard(sweep) {
  const [best] = sweep.ranked;
  if (!best) return panel([html('p', {class: 'reason bad'}, ['No configuration ran.'])]);
  return panel([
    html('p', {class: 'reason'}, [`The fastest is ${rowName(best) || `run ${best.run_id}`}`]),
    note(`${rowRun(sweep, best).reason}.`),
    commandBox(rowRun(sweep, best).command),
  ]);
}

/** @param {Sweep} sweep */
function hasRivals({problems, ranked}) {
  return problems.length === 1 || problems.length < ranked.length;
}

/** @param {Sweep} sweep */
function problemsCard(sweep) {
  const why = 'Rows count as different problems if they differ in kernel, in case, in the shapes ' +
    'or types of inputs and outputs, or in a parameter that is a word or a switch.';
  if (!hasRivals(sweep))
    return panel([html('p', {class: 'reason'}, ['Each row is a problem of its own']), note(why)]);
  return card('problems', 'The best of each problem', why, [sortableTable([
    ...problemSettings(sweep).map((name) => textColumn(name, name)),
    {title: 'Rows', value: (row) => rivalsOf(sweep, row).length, style: 'number'},
    numberColumn('Time', 'time_us', microsText),
    {title: 'Command', value: (row) => rowRun(sweep, row).command, show: commandBox,
      style: 'prose'},
  ], sweep.problems.map(([best]) => best), 8)]);
}

/**
 * Ranks and gaps count within a problem.
 * @param {Sweep} sweep
 */
function rankingCard(sweep) {
  const {ranked, rows, counts, problems} = sweep;
  const ranks = new Map(problems.flatMap((rivals) =>
    rivals.map((row, i) => [row, rivals.length > 1 ? i + 1 : null])));
  const gapOf = (/** @type {Row} */ row) =>
    ranks.get(row) && row.time_us / rivalsOf(sweep, row)[0].time_us - 1;
  const slowestUs = ranked[ranked.length - 1].time_us;
  const cut = rows.length < counts.finished
    ? ` This page holds the shortest ${countText(rows.length)}; the CSV has them all.` : '';
  const title = problems.length > 1 ? 'By problem' : 'By time';
  return card('ranked', title, `Press a heading to sort.${cut}`, [sortableTable([
    {title: 'Rank', value: (row) => ranks.get(row), style: 'number'},
    numberColumn('Time (µs)', 'time_us', (us) => meter(us / slowestUs, us.toFixed(2))),
    {title: 'Gap', value: gapOf, show: changeText, style: 'number'},
    ...settingColumns(sweep),
    {title: 'Bound', value: (row) => rowBound(sweep, row)},
    {title: 'Cube efficiency', value: (row) => row.mac_efficiency || null, show: percentText,
      style: 'number'},
    numberColumn('HBM reads', 'hbm_read_bytes', bytesText),
    numberColumn('L2 hits', 'l2_hit_rate', percentText),
    numberColumn('Tasks', 'tasks', countText),
    numberColumn('Run', 'run_id', String),
    {title: 'Command', value: (row) => rowRun(sweep, row).command,
      show: (command) => copyButton(command)},
  ], problems.flat(), 10)]);
}

/** @param {import('./types.js').PageData} data */
export function drawSweepPage(data) {
  const sweep = readSweep(data);
  const {ranked, rows, varying, fixed} = sweep;
  const isTune = data.kind === 'tune';
  addSection(null, [sweepHeadline(sweep, isTune),
    sweep.problems.length > 1 ? problemsCard(sweep) : winnerCard(sweep)]);
  if (ranked.length > 0) addSection(hasRivals(sweep) ? 'Ranking' : 'Rows', [rankingCard(sweep)]);
  if (ranked.length > 0 && varying.length > 0) {
    addSection('Time against settings', [
      isTune && progressCard(sweep),
      varying.length > 1 && problemSettings(sweep).length <= 2 && heatMapCard(sweep),
      sideBySide(varying.slice(0, MOST_SETTING_PLOTS).map((name) => settingCard(sweep, name))),
    ]);
  }
  addFailures(sweep);
  if (fixed.length > 0) {
    addSection('Fixed settings', [panel([factList(fixed.map((name) =>
      [name, rows[0][name] === null ? null : String(rows[0][name])]))])]);
  }
}
