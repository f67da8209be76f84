// Choosing on the timeline by mouse, keys and touch, and the pipes that this opens.
'use strict';

const assert = require('assert').strict;
const fs = require('fs');
const path = require('path');
const {PHONE} = require('./chromium.js');
const {BANDS, assertNear, assertRedraws, browser, column, cubesim, numbersIn, openReport, paste,
  pointOfTime, scratch, shownUs, storedRows, text} = require('./reader.js');

// Each core has a lane 22 pixels high, and the first one's middle is this far down the swimlane.
const FEW_CORES = '-D cores.cube=2 -D cores.vector=2';
const FIRST_LANE_Y = 188;
const LANE_PIXELS = 22;
const READOUT = '#timeline .card:first-child .readout';

async function pointOfTask(run, task, lane = 0) {
  const top = await pointOfTime((task.start_cycle + task.end_cycle) / 2 / run.cycles, 0);
  return {x: top.x, y: top.y + FIRST_LANE_Y + lane * LANE_PIXELS};
}

function tasksOfCore(core) {
  return storedRows('--table tasks').filter((task) => task.core === core)
    .sort((a, b) => a.start_cycle - b.start_cycle);
}

function longest(tasks) {
  return [...tasks].sort((a, b) => b.end_cycle - b.start_cycle - a.end_cycle + a.start_cycle)[0];
}

async function assertChosen(task) {
  const [, id, cycles] = (await text(READOUT)).match(/task(\d+) on .*\(([\d,]+) cycles\)/);
  assert.deepEqual([Number(id), ...numbersIn(cycles)],
    [task.task, task.end_cycle - task.start_cycle]);
}

async function showAllRows() {
  while ((await browser.texts('#pipes .more')).length) await browser.click('#pipes .more');
}

/** Holds the table of a task's instructions to the store's times and the program's text. */
async function assertListsTask(task, program) {
  await showAllRows();
  const spans = storedRows('--table timeline').filter((span) => span.task === task.task);
  const cells = async (title) => (await column('#pipes', title)).texts();
  const code = program.split(/^\.routine .*\n/m)[task.routine + 1].split('\n')
    .slice(0, spans.length).map((line) => line.split(/ +# /));
  const withoutTensors = (instruction) => instruction.replace(/\$[^@]+/g, '$').replace(/ +/, ' ');
  const texts = await cells('Instruction');
  assert.deepEqual(texts.map(withoutTensors), code.map(([words]) => withoutTensors(words)));
  assert.deepEqual(await cells('Line'), code.map(([, line]) => line));
  assert.deepEqual(await cells('Pipe'), spans.map(({pipe}) => pipe));
  assert.deepEqual((await cells('Start')).flatMap(numbersIn), spans.map((s) => s.start_cycle));

  const [stalls, awaited] = [await cells('Stalls'), await cells('Waited for')];
  assert(spans.some((span) => span.hbm_cycles > 0));
  spans.forEach((span, i) => {
    const stall = (name) => numbersIn((stalls[i].match(`${name} ([\\d,]+)`) || ['', '0'])[1])[0];
    assert.equal(stall('waiting for HBM'), span.hbm_cycles);
    assert.equal(awaited[i] !== '–', span.mnemonic === 'wait_flag');
    if (span.mnemonic !== 'wait_flag') return;
    const [, from, to, id, set] = awaited[i].match(/^(\w+)→(\w+) flag (\d+), set by #(\d+)/);
    assert.equal(texts[i], `wait_flag ${from}, ${to}, ${id}`);
    assert.equal(texts[set], `set_flag ${from}, ${to}, ${id}`);
    assert.equal(stall(`flag from ${from}`), span.end_cycle - span.start_cycle);
    if (span.end_cycle > span.start_cycle) assertNear(spans[set].end_cycle, span.end_cycle, 1);
  });
}

module.exports = {
  async instructions() {
    const kernel = `mla_decode --case tiny ${FEW_CORES}`;
    const run = JSON.parse(cubesim(`run ${kernel} --timing-only --timeline --json`));
    await openReport();
    const tasks = tasksOfCore(0);
    const name = await pointOfTime(0, 0);
    const onName = {x: name.x - 70, y: name.y + FIRST_LANE_Y};
    await browser.drag(onName, onName);
    assert.equal(await text('#pipes h3'), 'Pipes of cube 0');
    await showAllRows();
    assert.deepEqual(await (await column('#pipes', 'Task')).numbers(),
      tasks.flatMap(({task, instructions}) => new Array(instructions).fill(task)));
    await browser.select('#core', '3');
    assert.equal(await text('#pipes h3'), 'Pipes of vector 1');

    const task = longest(tasks);
    const point = await pointOfTask(run, task);
    await browser.drag(point, point);
    assert.equal(await text('#pipes h3'), `Pipes of task ${task.task} (${task.label}) on cube 0`);
    await assertListsTask(task, cubesim(`emit ${kernel}`));
    const awaited = await column('#pipes', 'Waited for');
    await browser.click(`${awaited.cells} button`);
    assert.match(await text('#pipes .readout'), /^move .* on MTE2.*waiting for HBM/);
    await browser.press('ArrowRight');
    assert.match(await text('#pipes .readout'), /^set_flag MTE2, MTE1/);
    await browser.press('ArrowDown');
    assert.match(await text('#pipes .readout'), /on MTE1/);
  },

  async fused_task() {
    cubesim('run attention_pingpong --case ragged --timing-only --timeline');
    await openReport();
    await browser.select('#core', '0');
    await showAllRows();
    const [texts, awaited] = await Promise.all(['Instruction', 'Waited for'].map(async (title) =>
      (await column('#pipes', title)).texts()));
    const row = texts.findIndex((words) => words.startsWith('cross_wait'));
    const [, id, task] = awaited[row].match(/^counter (\d+), .* of task (\d+) on vector [01]$/);
    assert.equal(texts[row], `cross_wait ${id}`);
    await browser.click(`#pipes tr:nth-child(${row + 1}) td.code .link`);
    assert.match(await text('#pipes h3'), new RegExp(`^Pipes of task ${task} `));
    assert.match(await text('#pipes .readout b'), new RegExp(`^cross_set 2, \\w+, ${id}$`));
  },

  async without_a_timeline() {
    cubesim('run --timing-only --db', ['my store.db', BANDS]);
    cubesim('report --html page.html --db', ['my store.db']);
    await browser.open(path.join(scratch, 'page.html'));
    assert.match(await text('#pipes'), /without --timeline/);
    assert.match(paste(await text('#pipes .typed')), /the same as before/);
    await browser.open(path.join(scratch, 'timeline.html'));
    await browser.select('#core', '24');
    assert.match(await text('#pipes table'), /vexp \[1, 64\]/);
  },

  async too_many_instructions() {
    cubesim(`run --timing-only --timeline ${FEW_CORES} -D rows=25000`, [BANDS]);
    await openReport();
    await browser.select('#core', '3');
    assert.match(await text('#pipes'), /too many instructions/);
    paste(await text('#pipes .typed'));
    assert.match(fs.readFileSync(path.join(scratch, 'part.json'), 'utf8'), /"vexp"/);
  },

  async keyboard() {
    const run = JSON.parse(
      cubesim(`run mla_decode --case tiny ${FEW_CORES} --timing-only --timeline --json`));
    await openReport();
    const focus = () => browser.call(() => {
      const element = document.activeElement;
      return [element.className, element.closest('.card').id, getComputedStyle(element).outline];
    });
    await browser.call(() => document.querySelector('#labels button:last-child').focus());
    await browser.press('Tab');
    assert.match((await focus()).join(), /^swimlane,,.*solid 2px/);
    const tasks = tasksOfCore(0);
    await assertRedraws(() => browser.press('ArrowRight'));
    await assertChosen(tasks[0]);
    await browser.press('ArrowRight');
    await assertChosen(tasks[1]);
    assert(await browser.isOnScreen(READOUT));
    await browser.press('ArrowDown');
    assert.match(await text(READOUT), /on cube 1/);
    await browser.press('w');
    const [from, to] = await shownUs();
    assertNear(to - from, run.time_us / 1.5, 0.02);
    await browser.press('Enter');
    assert.deepEqual((await focus()).slice(0, 2), ['swimlane', 'pipes']);
    await browser.press('ArrowRight');
    assert.match(await text('#pipes .readout'), /instruction#0 of task/);
  },

  async touch() {
    const run = JSON.parse(
      cubesim(`run mla_decode --case tiny ${FEW_CORES} --timing-only --timeline --json`));
    await browser.use(PHONE);
    await openReport();
    const task = longest(tasksOfCore(0));
    await browser.touch([await pointOfTask(run, task)]);
    await assertChosen(task);
    assert(await browser.isOnScreen(READOUT));

    const assertShown = async (from, to) => (await shownUs()).forEach((us, end) =>
      assertNear(us / run.time_us, [from, to][end], 0.01));
    const at = (share) => pointOfTime(share, 0.5);
    await browser.touch([await at(0.4), await at(0.2)], [await at(0.6), await at(1)]);
    await assertShown(0.35, 0.6);
    await browser.touch([await at(0.8), await at(0.4)]);
    await assertShown(0.45, 0.7);
    await browser.touch([await at(0.1), await at(0.3)], [await at(0.9), await at(0.7)]);
    await assertShown(0.325, 0.825);

    await browser.touch([await browser.pointIn('#pipe-use [style^=background]')]);
    assert.match(await text('#tooltip'), /^cube 0, MTE2: busy for/);
    await browser.touch([await browser.pointIn('#open-pipes')]);
    assert(await browser.isOnScreen('#pipes .swimlane'));
  },
};
