// The headline and the operators of a sequence of launches, such as a model's step.
import {unpack} from './data.js';
import {card, commandBox, headline} from './dom.js';
import {bytesText, countText, microsText, percentText} from './format.js';
import {timeText} from './run.js';
import {numberColumn, sortableTable, textColumn} from './table.js';

/** @typedef {import('./types.js').Run} Run */

const GIB = 2 ** 30;

/** @param {Run} run */
export function isSequence(run) {
  return run.data.operators.rows.length > 0;
}

/** @param {Run} run */
export function sequenceHeadline(run) {
  const {summary} = run;
  const calls = unpack(run.data.operators).reduce((sum, operator) => sum + operator.calls, 0);
  const hbmBytes = Number(run.chip.get('hbm.size_gib')) * GIB;
  const ofChip = (/** @type {number} */ bytes) =>
    `${percentText(bytes / hbmBytes)} of the chip’s ${bytesText(hbmBytes)}`;
  return headline([
    [`Time on ${summary.chip}`, timeText(run, run.cycles), `${countText(calls)} launches`],
    ['Tokens a second', summary.tokens_per_s ? countText(Math.round(summary.tokens_per_s)) : '–',
      'of the whole batch'],
    ['Weights', bytesText(summary.weight_bytes), ofChip(summary.weight_bytes)],
    ['Cache', bytesText(summary.kv_cache_bytes), ofChip(summary.kv_cache_bytes)],
    ['Collectives', microsText(summary.estimated_link_us),
      summary.estimated_link_us ? 'an estimate' : 'there are none'],
  ]);
}

/** @param {Run} run */
export function operatorsCard(run) {
  const [method] = unpack(run.data.method);
  return card('operators', 'Time by operator', method.text, [
    sortableTable([
      textColumn('Operator', 'operator'),
      numberColumn('Time', 'time_us', microsText),
      numberColumn('Share', 'time_share', percentText),
      numberColumn('Calls', 'calls', countText),
      {title: 'Each', value: ({time_us: us, calls}) => us / calls, show: microsText,
        style: 'number'},
      textColumn('Kernel', 'kernel'),
      textColumn('Bound', 'bound'),
      {title: 'To run it alone', value: (operator) => operator.command, style: 'prose',
        show: commandBox},
    ], unpack(run.data.operators), 30),
  ]);
}
