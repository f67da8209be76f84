// The verdict, and the two ways of sharing out a run's time that stand behind it.
import {keyed, legend, stackedBar} from './bars.js';
import {unpack} from './data.js';
import {html, note} from './dom.js';
import {percentText} from './format.js';
import {HUES} from './palette.js';

/** @typedef {import('./types.js').Category} Category */
/** @typedef {import('./types.js').Run} Run */

/**
 * By bound_names in reports/verdict/causes.c. One that is also a part of the critical path has that
 * part's colour.
 * @param {string} bound @returns {Category}
 */
function boundCategory(bound) {
  /** @type {Record<string, [string, string]>} */
  const known = {
    cube: ['the cube', HUES.blue],
    vector: ['the vector unit', HUES.teal],
    hbm: ['HBM', HUES.red],
    l2: ['L2', HUES.pink],
    transfers: ['own transfers', HUES.amber],
    buffering: ['pipes taking turns', HUES.sand],
    imbalance: ['load imbalance', HUES.brown],
    dependencies: ['dependencies', HUES.sky],
    issue: ['scalar issue', HUES.green],
    dispatch: ['dispatch', HUES.violet],
    stitch: ['stitching', HUES.lilac],
    launch: ['launch', HUES.grey],
    scalar: ['scalar loops', HUES.olive],
    arguments: ['fetching arguments', HUES.slate],
    code_fetch: ['fetching code', HUES.lime],
    write_queue: ['short writes', HUES.wine],
    links: ['links (an estimate)', HUES.plum],
  };
  const [name, colour] = known[bound] || [bound, HUES.mint];
  return {name, colour};
}

/**
 * The verdict's own share comes first, with the percentage that the verdict gives.
 * @param {Run} run
 */
export function boundShares(run) {
  const shares = unpack(run.data.shares).filter((share) => share.cycles > 0)
    .sort((a, b) => b.is_verdict - a.is_verdict || b.cycles - a.cycles);
  const categories = shares.map(({bound}) => boundCategory(bound));
  const bar = stackedBar('What sets the time', categories, shares.map(({cycles}) => cycles),
    run.cycles);
  bar.classList.add('tall');
  const larger = shares.find(({cycles}) => cycles > shares[0].cycles);
  const passesOverLaunch = larger && larger.bound === 'launch' && run.summary.sched !== 'static' &&
    2 * larger.cycles < run.cycles;
  const whyNot = larger && (passesOverLaunch
    ? 'No edit of the kernel shortens the AICPUs’ start, so the verdict passes over the launch.'
    : 'Time that is lost to idle cores or pipes counts one and a half times in the verdict.');
  return html('div', {id: 'bounds'}, [
    bar,
    legend(shares.map(({share, is_verdict: isVerdict}, i) => share !== '0%' &&
      html(isVerdict ? 'b' : 'span', {}, [keyed(categories[i], share)]))),
    whyNot && note(whyNot),
  ]);
}

/** @param {Run} run */
export function pathShares(run) {
  const amounts = unpack(run.data.spent).map((part) => part.cycles);
  return html('div', {id: 'spent'}, [
    note('The bar above says what would have to change to save time. This one says what the ' +
      'critical path was doing. The shares differ: loads that are long because few cores have ' +
      'work count as loads here, and as load imbalance above.'),
    stackedBar('The critical path', run.spent, amounts, run.cycles),
    legend(run.spent.map((category, i) =>
      amounts[i] >= run.cycles / 2000 && keyed(category, percentText(amounts[i] / run.cycles)))),
  ]);
}
