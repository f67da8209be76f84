// The page of a sweep or a tune.
import {meter} from './bars.js';
import {addSection, card, factList, headline, html, note, panel, sideBySide,
  typedFlags} from './dom.js';
import {bytesText, changeText, countText, factorText, microsText, percentText} from './format.js';
import {addFailures, countFigure, readSweep, rowBound, rowName, settingColumns,
  settingFacts} from './sweep.js';
import {heatMapCard, progressCard, settingCard} from './sweep_plots.js';
import {numberColumn, sortableTable} from './table.js';

/** @typedef {import('./sweep.js').Sweep} Sweep */

const MOST_SETTING_PLOTS = 24;

/** @param {Sweep} sweep @param {boolean} isTune */
function sweepHeadline(sweep, isTune) {
  const {ranked, rows, counts} = sweep;
  /** @param {string} name @param {number} us @returns {[string, string | null, string]} */
  const figure = (name, us) =>
    [name, microsText(us), `${factorText(us / ranked[0].time_us)} the fastest`];
  if (ranked.length === 0) return headline([countFigure(sweep)]);
  return headline([
    ['Fastest', microsText(ranked[0].time_us), `run ${ranked[0].run_id}`],
    isTune ? figure('At the start', rows[0].time_us) : figure('Median', counts.median_us),
    figure('Slowest', counts.slowest_us),
    countFigure(sweep),
  ]);
}

/** @param {string} word */
function shellWord(word) {
  return /^[\w+=.,/:@%-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/** @param {Sweep} sweep */
function winnerCard(sweep) {
  const [best] = sweep.ranked;
  if (!best) return panel([html('p', {class: 'reason bad'}, ['No configuration ran.'])]);
  const flags = settingFacts(sweep, best).filter(([, value]) => value !== null)
    .map(([name, value]) => `-D ${shellWord(`${name}=${value}`)}`).join(' ');
  return panel([
    html('p', {class: 'reason'}, [`The fastest is ${rowName(best) || `run ${best.run_id}`}`]),
    note(`${(sweep.bounds.get(best.run_id) || {}).reason}.`),
    flags && typedFlags(flags),
  ]);
}

/** @param {Sweep} sweep */
function rankingCard(sweep) {
  const {ranked, rows, counts} = sweep;
  const ranks = new Map(ranked.map((row, i) => [row, i + 1]));
  const slowestUs = ranked[ranked.length - 1].time_us;
  const cut = rows.length < counts.finished
    ? ` This page holds the fastest ${countText(rows.length)}; the CSV has them all.` : '';
  return card('ranked', 'By time', `Press a heading to sort.${cut}`, [sortableTable([
    {title: 'Rank', value: (row) => ranks.get(row), style: 'number'},
    numberColumn('Run', 'run_id', String),
    numberColumn('Time (µs)', 'time_us', (us) => meter(us / slowestUs, us.toFixed(2))),
    numberColumn('Gap', 'time_us', (us) => changeText(us / ranked[0].time_us - 1)),
    ...settingColumns(sweep),
    {title: 'Bound', value: (row) => rowBound(sweep, row)},
    {title: 'Cube efficiency', value: (row) => row.mac_efficiency || null, show: percentText,
      style: 'number'},
    numberColumn('HBM reads', 'hbm_read_bytes', bytesText),
    numberColumn('L2 hits', 'l2_hit_rate', percentText),
    numberColumn('Tasks', 'tasks', countText),
  ], ranked, 10)]);
}

/** @param {import('./types.js').PageData} data */
export function drawSweepPage(data) {
  const sweep = readSweep(data);
  const {ranked, rows, varying, fixed} = sweep;
  const isTune = data.kind === 'tune';
  addSection(null, [sweepHeadline(sweep, isTune), winnerCard(sweep)]);
  if (ranked.length > 0) addSection('Ranking', [rankingCard(sweep)]);
  if (ranked.length > 0 && varying.length > 0) {
    addSection('Time against settings', [
      isTune && progressCard(sweep),
      varying.length > 1 && heatMapCard(sweep),
      sideBySide(varying.slice(0, MOST_SETTING_PLOTS).map((name) => settingCard(sweep, name))),
    ]);
  }
  addFailures(sweep);
  if (fixed.length > 0) {
    addSection('Fixed settings', [panel([factList(fixed.map((name) =>
      [name, rows[0][name] === null ? null : String(rows[0][name])]))])]);
  }
}
