// Time against the swept settings.
import {rampLegend} from './bars.js';
import {compareNaturally, groupBy, maxOf} from './data.js';
import {card, html} from './dom.js';
import {fixedText, microsText, shortened} from './format.js';
import {HUES, heatColour} from './palette.js';
import {linearAxis, logAxis, nameAxis, plotDot, plotFrame, plotLine} from './plot.js';
import {describeRow, problemSettings, rivalsOf} from './sweep.js';
import {withTip} from './tooltip.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./sweep.js').Sweep} Sweep */

const MOST_VALUES = 24;
const MOST_DOTS = 1500;
const OTHER_DOT_COLOUR = 'rgba(130, 142, 160, 0.55)';

/** @param {unknown} value */
function valueText(value) {
  return value === null ? '(default)' : String(value);
}

/**
 * A setting's values in their natural order; of too many, those of the fastest rows.
 * @param {Sweep} sweep @param {string} name @returns {unknown[]}
 */
function settingValues(sweep, name) {
  const values = new Set([...sweep.ranked, ...sweep.rows].map((row) => row[name]));
  return [...values].slice(0, MOST_VALUES).sort(compareNaturally);
}

/**
 * Logarithmic if it spans much.
 * @param {string} title @param {number} least @param {number} most
 */
function fittingAxis(title, least, most) {
  return least > 0 && most > 8 * least ? logAxis(title, least / 1.2, most * 1.2)
    : linearAxis(title, least, most);
}

/** @param {Sweep} sweep */
function timeAxis({ranked}) {
  return fittingAxis('Time (µs)', 0.97 * ranked[0].time_us, ranked[ranked.length - 1].time_us);
}

/**
 * Draws the `best` rows, over an even sample of the others.
 * @param {Sweep} sweep @param {import('./plot.js').Plot} plot @param {Row[]} rows
 * @param {Row[]} best @param {(row: Row) => number[]} pointOf
 */
function plotRows(sweep, plot, rows, best, pointOf) {
  const sample = (/** @type {Row[]} */ all) =>
    all.filter((_, i) => i % Math.ceil(all.length / MOST_DOTS) === 0);
  for (const row of sample(rows))
    plotDot(plot, pointOf(row), OTHER_DOT_COLOUR, 3.5, () => describeRow(sweep, row));
  for (const row of sample(best))
    plotDot(plot, pointOf(row), HUES.blue, 5, () => describeRow(sweep, row));
}

/** @param {Sweep} sweep @param {string} name @param {Row[]} best */
function numberPlot(sweep, name, best) {
  const values = [...new Set(best.sort((a, b) => a[name] - b[name]).map((row) => row[name]))];
  const across = fittingAxis(name, values[0], values[values.length - 1]);
  const gaps = values.slice(1).map((value, i) => across.share(value) - across.share(values[i]));
  if (gaps.every((gap) => gap > 0.08)) across.ticks = values;
  const plot = plotFrame(across, timeAxis(sweep), 260);
  const pointOf = (/** @type {Row} */ row) => [row[name], row.time_us];
  const lines = values.length === best.length ? [best]
    : groupBy(best, (row) => rivalsOf(sweep, row)).values();
  for (const line of lines) plotLine(plot, line.map(pointOf));
  plotRows(sweep, plot, sweep.ranked, best, pointOf);
  return plot.root;
}

/**
 * The fastest value is at the top.
 * @param {Sweep} sweep @param {string} name @param {Row[]} best
 */
function wordPlot(sweep, name, best) {
  const values = [...new Set(best.map((row) => row[name]))].slice(0, MOST_VALUES).reverse();
  const up = nameAxis('', values.map((value) => shortened(valueText(value), 28)));
  const plot = plotFrame(timeAxis(sweep), up, 50 + Math.max(210, 20 * values.length));
  const isShown = (/** @type {Row} */ row) => values.includes(row[name]);
  plotRows(sweep, plot, sweep.ranked.filter(isShown), best.filter(isShown),
    (row) => [row.time_us, values.indexOf(row[name])]);
  return plot.root;
}

/** @param {Sweep} sweep @param {string} name */
export function settingCard(sweep, name) {
  const byValue = [...groupBy(sweep.ranked, (row) => row[name]).values()];
  const best = byValue.flatMap((rows) =>
    [...groupBy(rows, (row) => rivalsOf(sweep, row)).values()].map(([row]) => row));
  const isNumeric = best.every((row) => typeof row[name] === 'number');
  const caption = best.length === sweep.ranked.length ? 'Each dot is a row.'
    : `Blue is the best ${sweep.problems.length > 1 ? 'of each problem ' : ''}with each value.`;
  const isCut = !isNumeric && byValue.length > MOST_VALUES;
  return card(`setting-${sweep.varying.indexOf(name)}`, name,
    caption + (isCut ? ` Only the ${MOST_VALUES} values with the least time are shown.` : ''),
    [isNumeric ? numberPlot(sweep, name, best) : wordPlot(sweep, name, best)]);
}

/** @param {Sweep} sweep */
export function progressCard(sweep) {
  const trials = new Map(sweep.rows.map((row, i) => [row, i + 1]));
  const pointOf = (/** @type {Row} */ row) => [trials.get(row) || 0, row.time_us];
  /** @type {Row[]} */
  const records = [];
  for (const row of sweep.rows.filter(({status}) => status === 'ok'))
    if (records.every((record) => row.time_us < record.time_us)) records.push(row);
  const plot = plotFrame(linearAxis('Trial', 0, trials.size, 1), timeAxis(sweep), 260);
  const stepEnds = [...records.slice(1).map((row) => pointOf(row)[0]), trials.size];
  plotLine(plot, records.flatMap((row, i) => [pointOf(row), [stepEnds[i], row.time_us]]));
  plotRows(sweep, plot, sweep.ranked, records, pointOf);
  return card('progress', 'The search', 'Each trial in order, and the best so far.', [plot.root]);
}

/** @param {Sweep} sweep @param {string} across @param {string} down */
function heatMap(sweep, across, down) {
  const [columns, lines] = [settingValues(sweep, across), settingValues(sweep, down)];
  const byLine = groupBy([...sweep.ranked, ...sweep.rows], (row) => row[down]);
  const cells = lines.map((line) =>
    columns.map((column) => (byLine.get(line) || []).filter((row) => row[across] === column)));
  const bestUs = sweep.ranked[0].time_us;
  const worstUs = maxOf(cells.flat(), ([row]) => (row && row.time_us) || bestUs);
  const decimals = worstUs < 100 ? 2 : worstUs < 1000 ? 1 : 0;

  const cellOf = (/** @type {Row[]} */ [row, ...others]) => {
    if (!row) return html('div');
    if (row.status !== 'ok') {
      return withTip(html('div', {class: 'void'}, [row.status]),
        () => ({title: row.error, facts: []}));
    }
    const rivals = rivalsOf(sweep, row);
    if (others.some((other) => other.status === 'ok' && rivalsOf(sweep, other) !== rivals)) {
      return withTip(html('div', {class: 'void'}, ['several']),
        () => ({title: 'These rows are different problems.', facts: []}));
    }
    const isBest = row === rivals[0] && rivals.length > 1;
    const speed = 1 - (Math.log(row.time_us / bestUs) / Math.log(worstUs / bestUs) || 0);
    return withTip(html('div',
      {class: isBest ? 'best' : '', style: `background: ${heatColour(speed)}`},
      [fixedText(row.time_us, decimals)]), () => describeRow(sweep, row));
  };
  const style = `grid-template-columns: max-content repeat(${columns.length}, minmax(42px, 1fr))`;
  return [
    html('div', {class: 'heat', style}, [
      html('div'),
      ...columns.map(valueText).map((text) => html('div', {class: 'top', title: text}, [text])),
      ...lines.flatMap((line, i) => [
        html('div', {class: 'side'}, [shortened(valueText(line), 40)]),
        ...cells[i].map(cellOf),
      ]),
    ]),
    rampLegend(microsText(worstUs), microsText(bestUs)),
  ];
}

/**
 * It starts with the settings that tell problems apart, or else those that have most values. The
 * wordier goes down the side.
 * @param {Sweep} sweep
 */
export function heatMapCard(sweep) {
  const size = (/** @type {string} */ name) => settingValues(sweep, name).length;
  const defining = problemSettings(sweep);
  const names = [...sweep.varying].sort((a, b) =>
    Number(defining.includes(b)) - Number(defining.includes(a)) || size(b) - size(a));
  const map = html('div');
  const longest = (/** @type {number} */ i) =>
    maxOf(settingValues(sweep, names[i]), (value) => valueText(value).length);
  const [down, across] = (longest(1) > longest(0) ? [1, 0] : [0, 1]).map((first) => {
    const select = html('select', {}, names.map((name) => html('option', {}, [name])));
    select.selectedIndex = first;
    select.addEventListener('change', redraw);
    return select;
  });
  function redraw() {
    map.replaceChildren(...heatMap(sweep, names[across.selectedIndex], names[down.selectedIndex]));
  }
  redraw();
  const isCut = names.some((name) => groupBy(sweep.rows, (row) => row[name]).size > MOST_VALUES);
  return card('heat-map', 'Heat map',
    `Time in µs${names.length > 2 ? ', with the other settings at their best' : ''}.` +
    (isCut ? ` Only a setting’s fastest ${MOST_VALUES} values are shown.` : ''), [
      html('div', {class: 'controls'},
        [html('label', {}, ['Down', down]), html('label', {}, ['Across', across])]),
      map,
    ]);
}
