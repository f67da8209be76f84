// Uses each kind of page as a reader would. Any console message, exception or request fails it.
// Usage: node pages.js CUBESIM [SCREENSHOT_FOLDER]
'use strict';

const assert = require('assert').strict;
const {spawnSync} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const {Chromium} = require('./chromium.js');

const [cubesimPath, screenshotFolder] = process.argv.slice(2).map((arg) => path.resolve(arg));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'cubesim-browser-'));
const pageFile = path.join(scratch, 'page.html');
const browser = new Chromium(path.join(scratch, 'profile'));

const BANDS = path.join(__dirname, 'bands.lua');
const AWKWARD = '</script><!--<b id=stray>"é&amp;{{data}}';
const MATMUL = 'matmul -D m=512 -D n=512 -D k=512';
const MAX_PAGE_BYTES = 10 * 2 ** 20;

/** `words` are split at spaces, and `exact` are not. */
function cubesim(words, exact = [], status = 0) {
  const result = spawnSync(cubesimPath, [...words.split(' '), ...exact],
    {cwd: scratch, encoding: 'utf8'});
  assert.equal(result.status, status, result.stderr);
  return result.stdout;
}

async function openReport(choice = '') {
  cubesim(`report --html page.html ${choice}`.trim());
  assert(fs.statSync(pageFile).size < MAX_PAGE_BYTES);
  await browser.open(pageFile);
}

async function text(selector) {
  return (await browser.texts(selector)).join('\n');
}

function numbersIn(words) {
  return (words.replace(/,/g, '').replace(/−/g, '-').match(/-?\d+(\.\d+)?/g) || []).map(Number);
}

function assertNear(actual, expected, tolerance) {
  assert(Math.abs(actual - expected) <= tolerance, `${actual} is not near ${expected}`);
}

async function column(card, title) {
  const index = (await browser.texts(`${card} th`)).indexOf(title) + 1;
  assert(index > 0, `${card} has no column ${title}`);
  return {
    sort: () => browser.click(`${card} th:nth-child(${index}) button`),
    texts: () => browser.texts(`${card} td:nth-child(${index})`),
    async numbers() { return (await this.texts()).map((cell) => numbersIn(cell)[0]); },
  };
}

async function assertSorts(card, title) {
  const cells = await column(card, title);
  for (const sign of [1, -1]) {
    await cells.sort();
    const numbers = await cells.numbers();
    assert(new Set(numbers).size > 1);
    assert.deepEqual(numbers, [...numbers].sort((a, b) => sign * (a - b)));
  }
}

async function shownUs() {
  return numbersIn(await text('#range'));
}

async function assertRedraws(act) {
  const picture = () => browser.call(() => document.querySelector('canvas').toDataURL());
  const before = await picture();
  await act();
  assert(await picture() !== before, `nothing was redrawn by ${act}`);
}

/** The point of the swimlane at which it shows that share of its time. */
async function pointOfTime(share, down) {
  const namesWidth = 112;
  const left = await browser.pointIn('.swimlane', 0, down);
  const right = await browser.pointIn('.swimlane', 1, down);
  return {x: left.x + namesWidth + share * (right.x - left.x - namesWidth), y: left.y};
}

async function assertZooms(runUs) {
  const assertShown = async (from, to) => (await shownUs()).forEach((us, end) =>
    assertNear(us, [from, to][end] * runUs, 0.002 * runUs + 0.01));
  await assertShown(0, 1);
  await assertRedraws(() => browser.click('#zoom-in'));
  await assertShown(0.25, 0.75);
  await browser.drag(await pointOfTime(0.5, 0.5), await pointOfTime(0.9, 0.5));
  await assertShown(0.5, 0.7);
  await browser.drag(await pointOfTime(0.25, 0.5), await pointOfTime(0.75, 0.5), 'shift');
  await assertShown(0.4, 0.6);
  await browser.press('d');
  await assertShown(0.44, 0.64);
  await browser.click('#zoom-reset');
  await browser.mouse('mouseWheel', await pointOfTime(0.2, 0.5),
    {deltaX: 0, deltaY: -240, held: 'ctrl'});
  await assertShown(0.1, 0.6);
  await browser.click('#zoom-reset');
  await assertShown(0, 1);
}

/** Hovers over the middle of the first core's longest task, as the store has it. */
async function assertHoversTask(run) {
  const [heading, ...rows] = cubesim('report --table tasks --csv -').trim().split(/\r?\n/)
    .map((line) => line.split(','));
  const [task] = rows.map((cells) => Object.fromEntries(heading.map((name, i) => [name, cells[i]])))
    .filter(({core}) => core === '0')
    .sort((a, b) => (b.end_cycle - b.start_cycle) - (a.end_cycle - a.start_cycle));
  const middle = (Number(task.start_cycle) + Number(task.end_cycle)) / 2;
  const top = await pointOfTime(middle / run.cycles, 0);
  const tips = [];
  for (let y = 30; y < 190; y += 6) tips.push(await browser.hover({x: top.x, y: top.y + y}));
  for (const start of ['Critical path', 'HBM traffic', 'Ready tasks',
    `${task.label}task${task.task} on cube 0`])
    assert(tips.some((tip) => tip.startsWith(start)), `no tooltip starts with ${start}`);
}

async function tipOf(selector) {
  return browser.hover(await browser.pointIn(selector));
}

/** The median of some redraws of the whole run. It is reported, not judged: machines differ. */
function redrawMs() {
  return browser.call(async () => {
    const times = [];
    for (let i = 0; i < 7; i++) {
      let start = 0;
      requestAnimationFrame(() => { start = performance.now(); });
      document.getElementById('zoom-reset').click();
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
    for (const id of ['#timeline .legend button', '#theme']) {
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
    return `redraws in ${(await redrawMs()).toFixed(0)} ms`;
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
    assert.equal((await browser.texts('#timeline .legend button'))[0], AWKWARD);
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
    await browser.call(() => {
      const across = document.querySelectorAll('#heat-map select')[1];
      across.value = 'l2';
      across.dispatchEvent(new Event('change'));
    });
    assert.deepEqual(await browser.texts('#heat-map .top'), ['cold', 'warm']);
    await browser.click('#ranked .more');
    assert.equal((await browser.texts('#ranked tbody tr')).length, 24);
    const all = await (await column('#ranked', 'Time (µs)')).numbers();
    const figures = (await browser.texts('.figures dd')).map((figure) => numbersIn(figure)[0]);
    assert.deepEqual(figures.slice(0, 3), [all[0], all[12], all[23]]);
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
      const run = JSON.parse(cubesim(`run ${MATMUL} -D m=${m} --timing-only --json`));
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
    assert.match(await text('#gains'), /cubesim run matmul/);
  },
};

/** A browser drops a declaration that it cannot read, and says nothing. */
function unreadableDeclarations() {
  const sheet = document.querySelector('style').textContent.replace(/\/\*.*?\*\/|!important/g, '');
  return [...sheet.matchAll(/\{([^{}]*)\}/g)].flatMap(([, block]) => block.split(';'))
    .filter((declaration) => declaration.trim() && !CSS.supports(declaration));
}

async function assertSound() {
  assert.deepEqual(await browser.call(unreadableDeclarations), []);
  assert.deepEqual(await browser.texts('#stray'), []);
  assert.doesNotMatch(await text('main'), /\b(NaN|undefined|null|Infinity)\b/);
  assert(await browser.call(() => document.body.scrollWidth <= window.innerWidth), 'it overflows');
}

async function tryPage(name) {
  fs.rmSync(path.join(scratch, 'cubesim.db'), {force: true});
  let remark = '';
  try {
    remark = await PAGES[name]() || '';
    await assertSound();
    if (screenshotFolder) {
      await browser.open(pageFile);
      await browser.screenshot(path.join(screenshotFolder, `${name}.png`));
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
    for (const name of Object.keys(PAGES)) await tryPage(name);
  } finally {
    await browser.stop();
    fs.rmSync(scratch, {recursive: true, force: true, maxRetries: 5});
  }
}

main();
