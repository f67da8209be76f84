// The page of a replayed profile: how much was simulated, how well, and where time is to gain.
import {unpack} from './data.js';
import {addSection, card, commandBox, headline} from './dom.js';
import {changeText, countText, microsText, percentText} from './format.js';
import {numberColumn, sortableTable, textColumn} from './table.js';
import {agreementCards} from './validation_page.js';

/** @typedef {import('./types.js').Row} Row */

// The plots give a colour to this many op types, and one to all the rest.
const COLOURED_TYPES = 7;

/** @param {Row} totals */
function profileHeadline(totals) {
  const perReplayed = (/** @type {number} */ us) => us / totals.replayed_us;
  const any = totals.replayed_us > 0;
  return headline([
    ['Compute replayed', percentText(totals.replayed_us / totals.compute_us),
      `${countText(totals.replayed_ops || 0)} of ${countText(totals.ops)} ops`],
    ['Device time replayed', percentText(totals.replayed_us / totals.device_us),
      'communication counted too'],
    ['Error in total', any ? changeText(perReplayed(totals.simulated_us) - 1) : null,
      `of ${microsText(totals.replayed_us)} measured`],
    ['Error by operator', any ? percentText(perReplayed(totals.missed_us)) : null,
      'absolute, weighted by time'],
    ['Launches', countText(totals.launches),
      totals.l2 ? `each alone, with L2 ${totals.l2}` : 'L2 carried from op to op'],
  ]);
}

/** @param {string} title @param {string} key @returns {import('./table.js').Column} */
function proseColumn(title, key) {
  return {...textColumn(title, key), style: 'prose'};
}

/** @returns {import('./table.js').Column} */
function aloneColumn() {
  return {...proseColumn('Run it alone', 'command'), show: commandBox};
}

function opTypeColumns() {
  return [
    textColumn('Type', 'type'),
    numberColumn('Ops', 'ops', countText),
    numberColumn('Of compute', 'compute_share', percentText),
    numberColumn('Measured', 'measured_us', microsText),
  ];
}

/** @param {Row[]} gains */
function gainsCard(gains) {
  return gains.length > 0 && card('gains', 'Most to gain',
    'Where tiling=auto beats the measured time. The three times are of one op, and the gains of ' +
    'all. What the schedule does not explain may be an error of the simulation.', [sortableTable([
      textColumn('Type', 'type'),
      numberColumn('Ops', 'ops', countText),
      numberColumn('Measured', 'measured_us', microsText),
      numberColumn('Simulated', 'simulated_us', microsText),
      numberColumn('Auto', 'auto_us', microsText),
      numberColumn('Gain', 'gain_us', microsText),
      numberColumn('By the schedule', 'by_schedule_us', microsText),
      aloneColumn(),
    ], gains)]);
}

/** @param {Row[]} types */
function opTypesCard(types) {
  return card('types', 'By op type', 'Times are summed over the ops.', [sortableTable([
    ...opTypeColumns(),
    numberColumn('Simulated', 'simulated_us', microsText),
    numberColumn('Error', 'relative_error', changeText),
  ], types)]);
}

/** @param {Row[]} operators */
function replayedCard(operators) {
  return card('replayed', 'Every operator',
    'Ops of one type with the same shapes, and their mean times. The most time in all comes first.',
    [sortableTable([
      textColumn('Type', 'type'),
      textColumn('Input shapes', 'shapes'),
      numberColumn('First line', 'first_line', String),
      numberColumn('Ops', 'calls', countText),
      numberColumn('Measured', 'measured_us', microsText),
      numberColumn('Simulated', 'simulated_us', microsText),
      numberColumn('Error', 'relative_error', changeText),
      proseColumn('Assumed', 'note'),
      aloneColumn(),
    ], operators)]);
}

/** @param {Row[]} operators @param {Row[]} types */
function operatorPlots(operators, types) {
  const coloured = new Set(types.slice(0, COLOURED_TYPES).map(({type}) => type));
  return agreementCards(
    operators.map((row) =>
      ({...row, id: row.first_name || row.type, set: coloured.has(row.type) ? row.type : 'other'})),
    (row) => [['input shapes', row.shapes], ['ops', countText(row.calls)]]);
}

/** @param {import('./types.js').PageData} data */
export function drawProfilePage(data) {
  const [types, skipped, gains, operators] =
    [data.types, data.skipped, data.gains, data.profile_operators].map(unpack);
  addSection(null, [profileHeadline(unpack(data.profile)[0]), gainsCard(gains)]);
  if (operators.length > 0) {
    addSection('Agreement', [opTypesCard(types), operatorPlots(operators, types)]);
    addSection('Operators', [replayedCard(operators)]);
  }
  if (skipped.length > 0) {
    addSection('Skipped', [card('skipped', 'Not replayed', 'Communication is left out.',
      [sortableTable([...opTypeColumns(), proseColumn('Reason', 'reason')], skipped)])]);
  }
}
