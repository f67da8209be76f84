// The page of a run.
import {pathByLabelCard, pathByLineCard} from './critical_path.js';
import {unpack} from './data.js';
import {addSection, card, commandBox, factList, headline, html, note, panel,
  sideBySide} from './dom.js';
import {bytesText, countText, factorText, microsText, percentText, rateText,
  unbroken} from './format.js';
import {buffersCard, handoffsCard, tensorsCard} from './memory.js';
import {isSequence, operatorsCard, sequenceHeadline} from './operators.js';
import {coreStatesCard, pipeStatesCard, pipeUseCard} from './pipes.js';
import {rooflineCard} from './roofline.js';
import {gbPerSecond, readRun, timeText, usedCores} from './run.js';
import {sortableTable, textColumn} from './table.js';
import {timelineCards} from './timeline_card.js';
import {boundShares, pathShares} from './verdict.js';

/** @typedef {import('./types.js').PageData} PageData */
/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */

/** @param {Run} run @param {Row} verdict */
function runHeadline(run, verdict) {
  const {summary, totals} = run;
  const hbmBytes = totals.hbm_read_bytes + totals.hbm_write_bytes;
  const cores = ['cube', 'vector'].filter((kind) => usedCores(run, kind).length)
    .map((kind) => `${usedCores(run, kind).length} ${kind}`).join(' + ');
  return headline([
    [`Time on ${summary.chip}`, timeText(run, run.cycles),
      `${countText(run.cycles)} cycles; ${unbroken(`span ${microsText(summary.span_us)}`)}`],
    ['Against the roofline', factorText(run.cycles / verdict.roofline_cycles),
      `which is ${timeText(run, verdict.roofline_cycles)}`],
    totals.macs
      ? ['Cube efficiency', percentText(summary.mac_efficiency), 'of the chip’s peak']
      : ['Vector units busy', percentText(summary.aiv_vec_ratio), 'on the cores used'],
    ['HBM traffic', rateText(gbPerSecond(run, hbmBytes / run.cycles)),
      `${bytesText(hbmBytes)} in all`],
    ['L2 hits', percentText(totals.l2_hit_rate), totals.handoff_bytes
      ? `${percentText(totals.handoff_hit_rate)} of handoffs` : `from ${summary.l2}`],
    [`Tasks, ${summary.sched}`, countText(totals.tasks), cores && `cores: ${cores}`],
  ]);
}

/** @param {Row} finding */
function findingItem(finding) {
  return html('li', {}, [
    html('h3', {}, [finding.advice]),
    html('p', {class: 'muted'}, [`${finding.evidence}.`]),
    finding.edits && html('code', {class: 'typed edits'}, [finding.edits]),
    !finding.edits && finding.command && commandBox(finding.command),
    finding.outcome && html('p', {}, [`${finding.outcome}.`]),
  ]);
}

/** @param {Run} run @param {Row} verdict */
function verdictCard(run, verdict) {
  const findings = unpack(run.data.findings);
  return panel([
    html('p', {class: 'reason', id: 'verdict'}, [`${verdict.reason}.`]),
    note(`${verdict.roofline}.`),
    boundShares(run),
    pathShares(run),
    findings.length > 0 && html('ol', {class: 'findings'}, findings.map(findingItem)),
    verdict.basis && note(`${verdict.basis}.`),
  ]);
}

/** @param {PageData} data */
function checksCard(data) {
  const checks = unpack(data.checks);
  const about = 'The probes and outputs that were compared. A pass holds for these inputs only, ' +
    'and one against the evaluator does not prove the kernel’s mathematics, which it shares.';
  return checks.length > 0 && card('checks', 'Checks', about, [
    sortableTable([
      textColumn('Tensor', 'tensor'),
      {title: 'Result', value: (check) => check.passed,
        show: (passed) => html('b', {class: passed ? 'good' : 'bad'}, [passed ? 'pass' : 'fail'])},
      {title: 'Against', value: (check) => check.golden || 'the evaluator'},
      {...textColumn('Detail', 'detail'), style: 'prose'},
    ], checks),
  ]);
}

/** @param {PageData} data */
function warningsPanel(data) {
  const warnings = unpack(data.warnings);
  return warnings.length > 0 && html('div', {class: 'card', id: 'warnings'},
    warnings.map(({text}) => html('p', {class: 'bad'}, [text])));
}

/** @param {PageData} data @param {Row} summary */
function settingsCards(data, summary) {
  const facts = (/** @type {import('./types.js').Packed} */ packed) =>
    factList(unpack(packed).map(({name, value}) => [name, value]));
  return [
    card('again', 'To run it again', 'The kernel, with every setting that it was given.' +
      (summary.l2 === 'inherited' ? ' Alone it finds L2 cold, so its time may differ.' : ''),
      [commandBox(unpack(data.commands)[0].again)]),
    card('resolved', 'As resolved',
      `Simulated by cubesim ${summary.version}, build ${summary.build}.`, [facts(data.settings)]),
    html('details', {class: 'card'},
      [html('summary', {}, [`Figures of ${summary.chip}`]), facts(data.chip)]),
  ];
}

/** @param {Run} run */
function drawFigures(run) {
  const [verdict] = unpack(run.data.verdict);
  const figures = isSequence(run) ? sequenceHeadline(run) : runHeadline(run, verdict);
  addSection(null, [figures, warningsPanel(run.data), verdictCard(run, verdict)]);
  if (run.totals.tasks === 0) return;
  if (isSequence(run)) addSection('Operators', [operatorsCard(run)]);
  else addSection('Timeline', timelineCards(run));
  addSection('Where the time went', [
    sideBySide([pathByLabelCard(run), rooflineCard(run)]),
    !isSequence(run) && pathByLineCard(run),
  ]);
  addSection('Cores and pipes', [
    pipeUseCard(run),
    sideBySide([pipeStatesCard(run), coreStatesCard(run)]),
  ]);
  addSection('Memory', [tensorsCard(run), handoffsCard(run), buffersCard(run)]);
}

/** @param {PageData} data */
export function drawRunPage(data) {
  const [summary] = unpack(data.run);
  if (summary.status === 'ok') {
    drawFigures(readRun(data));
    addSection('Settings', [checksCard(data), ...settingsCards(data, summary)]);
    return;
  }
  addSection(null, [
    panel([
      html('p', {class: 'reason bad', id: 'verdict'},
        ['The outputs are wrong, so no timing is reported.']),
      html('code', {class: 'prose'}, [summary.error]),
    ]),
    warningsPanel(data),
    checksCard(data),
  ]);
  addSection('Settings', settingsCards(data, summary));
}
