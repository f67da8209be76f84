// Uses each kind of page as a reader would. Any console message, exception or request fails it.
// Usage: node pages.js CUBESIM [SCREENSHOT_FOLDER [TEST...]]
'use strict';

const assert = require('assert').strict;
const fs = require('fs');
const path = require('path');
const {DESK, NIGHT, PHONE} = require('./chromium.js');
const {AWKWARD, BANDS, MATMUL, assertNear, assertRedraws, assertSorts, browser, column, cubesim,
  numbersIn, openReport, paste, pointOfTime, scratch, shownUs, storedRows, text,
  tipOf} = require('./reader.js');
const {assertSound} = require('./soundness.js');

const [screenshotFolder, ...wanted] = process.argv.slice(3);

async function assertZooms(runUs) {
  const assertShown = async (from, to) => (await shownUs()).forEach((us, end) =>
    assertNear(us, [from, to][end] * runUs, 0.002 * runUs + 0.01));
  await assertShown(0, 1);
  await assertRedraws(() => browser.click('.zoom-in'));
  await assertShown(0.25, 0.75);
  await browser.drag(await pointOfTime(0.5, 0.5), await pointOfTime(0.9, 0.5));
  await assertShown(0.5, 0.7);
  await browser.drag(await pointOfTime(0.25, 0.5), await pointOfTime(0.75, 0.5), 'shift');
  await assertShown(0.4, 0.6);
  await browser.press('d');
  await assertShown(0.44, 0.64);
  await browser.click('.zoom-reset');
  await browser.mouse('mouseWheel', await pointOfTime(0.2, 0.5),
    {deltaX: 0, deltaY: -240, held: 'ctrl'});
  await assertShown(0.1, 0.6);
  await browser.click('.zoom-reset');
  await assertShown(0, 1);
}

/** Hovers over the middle of the first core's longest task, as the store has it. */
async function assertHoversTask(run) {
  const [task] = storedRows('--table tasks').filter(({core}) => core === 0)
    .sort((a, b) => (b.end_cycle - b.start_cycle) - (a.end_cycle - a.start_cycle));
  const middle = (task.start_cycle + task.end_cycle) / 2;
  const top = await pointOfTime(middle / run.cycles, 0);
  const tips = [];
  for (let y = 30; y < 190; y += 6) tips.push(await browser.hover({x: top.x, y: top.y + y}));
  for (const start of ['Critical path', 'HBM traffic', 'Ready tasks',
    `${task.label}task${task.task} on cube 0`])
    assert(tips.some((tip) => tip.startsWith(start)), `no tooltip starts with ${start}`);
}

/** The verdict's percentage is the first part of the bar under it, and the parts make a whole. */
async function assertVerdictMatchesBar() {
  const [percent] = (await text('#verdict')).match(/\d+%/);
  assert((await text('#bounds .legend b')).endsWith(` ${percent}`));
  const widths = await browser.call(() =>
    [...document.querySelectorAll('#bounds .bar i')].map((part) => parseFloat(part.style.width)));
  assertNear(widths[0], parseFloat(percent), 0.5);
  assertNear(widths.reduce((sum, width) => sum + width), 100, 0.1);
  assert.match(await text('#spent'), /The shares differ/);
}

/**
 * Each name is joined to a dot of its label's colour, covers no other, and describes its label.
 * Gives those descriptions.
 */
async function assertDotsKeepTheirNames() {
  const names = await browser.texts('#roofline .of-dot');
  const [boxes, leaders, dots] = await browser.call(() => {
    const all = (query) => [...document.querySelectorAll(`#roofline ${query}`)];
    const cells = (names) => (shape) => names.map((name) => shape.getAttribute(name)).join();
    return [all('.of-dot').map((name) => name.getBoundingClientRect().toJSON()),
      all('.leader').map(cells(['x1', 'y1', 'stroke'])),
      all('.mark').map(cells(['cx', 'cy', 'fill']))];
  });
  assert.deepEqual([...leaders].sort(), dots.sort());
  const colours = await labelColours();
  const tips = [];
  for (const [i, name] of names.entries()) {
    assert(leaders[i].endsWith(colours[name]));
    assert(!boxes.some((box, other) => other !== i && Math.abs(box.y - boxes[i].y) < 11 &&
      box.left < boxes[i].right && boxes[i].left < box.right), `${name} is covered`);
    tips.push(await tipOf(`#roofline .of-dot:nth-last-child(${names.length - i})`));
    assert(tips[i].startsWith(`${name}of the`));
  }
  return tips;
}

function labelColours() {
  return browser.call(() => Object.fromEntries([...document.querySelectorAll('#labels .swatch')]
    .map((swatch) => [swatch.parentNode.textContent, swatch.getAttribute('style').slice(12)])));
}

async function assertTensorsByHbmTraffic() {
  const traffic = (await (await column('#tensors', 'HBM traffic')).texts()).map((cell) =>
    numbersIn(cell)[0] * 1024 ** ['B', 'KiB', 'MiB', 'GiB'].indexOf(cell.split(' ')[1]));
  assert(traffic[0] > traffic[traffic.length - 1]);
  assert.deepEqual(traffic, [...traffic].sort((a, b) => b - a));
}

/** The median of some redraws of the whole run. It is reported, not judged: machines differ. */
function redrawMs() {
  return browser.call(async () => {
    const times = [];
    for (let i = 0; i < 7; i++) {
      let start = 0;
      requestAnimationFrame(() => { start = performance.now(); });
      document.querySelector('.zoom-reset').click();
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[3];
  });
}

const PAGES = {
  async run() {
    const run = JSON.parse(cubesim('run mla_decode --case high --timing-only --json'));
    await openReport();
    assert.equal(await text('#kernel'), 'mla_decode');
    assertNear(numbersIn(await text('.figures dd'))[0], run.time_us, 0.01);
    assert(cubesim('report').replace(/\s+/g, ' ').includes(await text('#verdict')));
    await assertZooms(run.time_us);
    await assertHoversTask(run);
    await assertRedraws(() => browser.click('#critical-only'));
    await browser.click('#critical-only');
    for (const id of ['#labels button', '#theme']) {
      await assertRedraws(() => browser.click(id));
      await browser.click(id);
    }
    const shares = await (await column('#path-by-label', 'Share')).numbers();
    assertNear(shares.reduce((sum, share) => sum + share), 100, 0.05 * shares.length);
    assert.match(await text('#path-by-line code'), /matmul\(/);
    assert.match(await tipOf('#roofline .mark:last-of-type'), /its roof/);
    assert.match(await tipOf('#pipe-use [style^=background]'), /^cube 0, MTE2: busy for/);
    assert.match(await text('#handoffs'), /L2 holds 192 MiB/);
    assert.match(await text('#buffers'), /L1 of 512 KiB/);
    await assertSorts('#path-by-label', 'Time');
    await assertVerdictMatchesBar();
    await assertDotsKeepTheirNames();
    await assertTensorsByHbmTraffic();
    for (const block of ['start', 'end']) {
      await browser.call((at) => document.querySelector('.swimlane').scrollIntoView({block: at}),
        block);
      assert(await browser.isOnScreen('#labels'), 'the legend is off the screen');
    }
    return `redraws in ${(await redrawMs()).toFixed(0)} ms`;
  },

  async colours_of_two_runs() {
    const coloursOf = async (settings) => {
      cubesim(`run mla_decode --case tiny --timing-only ${settings}`);
      await openReport();
      await assertVerdictMatchesBar();
      return labelColours();
    };
    const [first, second] = [await coloursOf('--sched static'), await coloursOf('--sched fifo')];
    assert.notDeepEqual(Object.keys(first), Object.keys(second)); // They start in another order.
    assert.deepEqual(first, second);
    assert.equal(new Set(Object.values(first)).size, Object.keys(first).length);
  },

  async large_run() {
    const run = JSON.parse(cubesim('run --timing-only --json -D rows=75000', [BANDS]));
    assert.equal(run.tasks, 150000);
    await openReport();
    await assertZooms(run.time_us);
    return `redraws in ${(await redrawMs()).toFixed(0)} ms`;
  },

  async awkward_names() {
    const file = '<i id=stray>&.lua';
    fs.copyFileSync(BANDS, path.join(scratch, file));
    cubesim('run --check --sched static -D cores.vector=1', [file, '-D', `first=${AWKWARD}`]);
    await openReport();
    assert.equal((await browser.texts('#labels button'))[0], AWKWARD);
    assert((await text('#command')).includes(AWKWARD));
    assert((await text('#path-by-line')).includes(`${file}:10assemble(view(x`));
    assert.match(await text('#checks'), /pass/);
  },

  async failed_run() {
    cubesim('run --outputs expected', [BANDS]);
    cubesim('run --golden expected -D scale=3', [BANDS], 1);
    await openReport();
    assert.match(await text('#verdict'), /outputs are wrong/);
    assert.match(await text('#checks'), /fail/);
    assert.doesNotMatch(await text('#overview'), /µs|cycles/);
  },

  async sweep() {
    cubesim(`sweep ${MATMUL} -D cube_tile=64x64x64,128x64x128,128x128x128,256x256x256 ` +
      '-D cores.cube=4,8,16,24 --l2 cold,warm');
    await openReport('--sweep 1');
    const times = await (await column('#ranked', 'Time (µs)')).numbers();
    assert.equal(times.length, 10);
    assertNear(numbersIn(await text('#heat-map .best'))[0], times[0], 0.06);
    assert.match(await tipOf('#heat-map .void'), /does not fit/);
    assert.match(await tipOf('#setting-1 .mark:last-of-type'), /cores.cube24/);
    await browser.select('#heat-map label:last-child select', 'l2');
    assert.deepEqual(await browser.texts('#heat-map .top'), ['cold', 'warm']);
    await browser.click('#ranked .more');
    assert.equal((await browser.texts('#ranked tbody tr')).length, 24);
    const all = await (await column('#ranked', 'Time (µs)')).numbers();
    const figures = (await browser.texts('.figures dd')).map((figure) => numbersIn(figure)[0]);
    assert.deepEqual([figures[0], figures[2]], [all[0], all[23]]);
    assert(all[12] - all[11] > 0.03);
    assertNear(figures[1], (all[11] + all[12]) / 2, 0.011);
    await assertSorts('#ranked', 'cores.cube');
    await assertSorts('#ranked', 'Time (µs)');
  },

  async run_of_a_sweep() {
    cubesim(`sweep ${MATMUL} --l2 cold,warm`);
    await openReport();
    assert.match(await text('#timeline'), /cubesim rerun 2/);
    assert.match(await tipOf('#roofline .mark'), /^matmul/);
  },

  async sweep_in_which_nothing_ran() {
    cubesim(`sweep ${MATMUL} -D cube_tile=256x256x256,512x512x512`, [], 2);
    await openReport('--sweep 1');
    assert.equal(await text('#kernel'), 'matmul');
    assert.deepEqual(await (await column('#failed', 'Status')).texts(), ['illegal', 'illegal']);
  },

  async tune() {
    const best = JSON.parse(cubesim(`tune ${MATMUL} --budget 16 --json`));
    await openReport('--sweep 1');
    assertNear(numbersIn(await text('.figures dd'))[0], best.time_us, 0.01);
    assert.match(await tipOf('#progress .mark:last-of-type'), /^run \d+: /);
    await assertSorts('#ranked', 'Rank');
  },

  async validation() {
    const sizes = [256, 512, 1024, 2048];
    const errors = [0.25, -0.2, 0.05, -0.1];
    const lines = sizes.map((m, i) => {
      const run = JSON.parse(cubesim(`run ${MATMUL} -D m=${m} -D tiling=library --json`));
      const set = i % 2 ? 'plain' : `"${AWKWARD.replace('"', '""')}"`;
      return `m${m},${set},all,matmul,${m},512,512,${run.time_us / (1 + errors[i])}\n`;
    });
    fs.writeFileSync(path.join(scratch, 'times.csv'),
      `id,set,group,kernel,m,n,k,measured_us\n${lines.join('')}`);
    cubesim('validate times.csv');
    await openReport('--sweep 1');
    assert.equal(numbersIn(await text('.figures dd'))[0], 15);
    assert.deepEqual(await (await column('#sets', 'Set')).texts(), [AWKWARD, 'plain', 'all']);
    assert.deepEqual(await (await column('#measurements', 'Error')).numbers(), [25, -20, -10, 5]);
    assert.match(await tipOf('#errors .mark'), /^m256.*error\+25\.0%/);
    await assertSorts('#measurements', 'Error');
  },

  async profile() {
    fs.writeFileSync(path.join(scratch, 'ops.csv'),
      'OP Type,Input Shapes,Input Data Types,Task Duration(us)\n' +
      'MatMul,"32,64;96,64",FLOAT16;FLOAT16,60\nExp,512,FLOAT,15\nConv2D,512,FLOAT,25\n');
    cubesim('validate ops.csv');
    await openReport('--sweep 1');
    assert.equal(numbersIn(await text('.figures dd'))[0], 75);
    assert.deepEqual(await (await column('#types', 'Type')).texts(), ['MatMul', 'Exp']);
    assert.deepEqual(await (await column('#skipped', 'Type')).texts(), ['Conv2D']);
    const [command] = await browser.texts('#gains .typed');
    assert.match(command, /^cubesim run matmul/);
    const times = await Promise.all(['Simulated', 'Auto'].map(async (title) =>
      (await (await column('#gains', title)).numbers())[0]));
    const {time_us: us} = JSON.parse(paste(`${command} --json`));
    assert(times.some((shown) => Math.abs(shown - us) < 0.01), `${us} is none of ${times}`);
  },

  async overlapping_dots() {
    cubesim('run --timing-only', [path.join(__dirname, 'twins.lua')]);
    await openReport();
    const tips = await assertDotsKeepTheirNames();
    assert(tips.some((tip) => tip.includes('overlaps')), 'no dots overlap, so this tried nothing');
  },

  ...require('./instructions.js'),
  ...require('./commands.js'),
};

async function tryPage(name) {
  fs.rmSync(path.join(scratch, 'cubesim.db'), {force: true});
  let remark = '';
  try {
    await browser.use(DESK);
    remark = await PAGES[name]() || '';
    for (const screen of screenshotFolder ? [DESK, NIGHT, PHONE] : [DESK, PHONE]) {
      await browser.use(screen);
      if (screenshotFolder)
        await browser.screenshot(path.join(screenshotFolder, `${name}${screen.suffix}.png`));
      await assertSound();
    }
  } catch (error) {
    browser.problems.push(error.stack);
  }
  const problems = browser.problems.splice(0);
  console.log([`${problems.length ? 'FAILED' : 'ok'} ${name} ${remark}`, ...problems].join('\n'));
  if (problems.length) process.exitCode = 1;
}

async function main() {
  if (screenshotFolder) fs.mkdirSync(screenshotFolder, {recursive: true});
  try {
    await browser.start();
    for (const name of wanted.length ? wanted : Object.keys(PAGES)) await tryPage(name);
  } finally {
    await browser.stop();
    fs.rmSync(scratch, {recursive: true, force: true, maxRetries: 5});
  }
}

main();
