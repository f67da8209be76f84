// What the tests of the pages share: a scratch folder, cubesim, one browser, and ways to read.
'use strict';

const assert = require('assert').strict;
const {spawnSync} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const {Chromium} = require('./chromium.js');

const cubesimPath = path.resolve(process.argv[2]);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'cubesim-browser-'));
const pageFile = path.join(scratch, 'page.html');
const browser = new Chromium(path.join(scratch, 'profile'));

const BANDS = path.join(__dirname, 'bands.lua');
const AWKWARD = '</script><!--<b id=stray>"é&amp;{{data}}';
const MATMUL = 'matmul -D m=512 -D n=512 -D k=512';
const MAX_PAGE_BYTES = 10 * 2 ** 20;
const NAMES_WIDTH = 92;

/** `words` are split at spaces, and `exact` are not. */
function cubesim(words, exact = [], status = 0) {
  const result = spawnSync(cubesimPath, [...words.split(' '), ...exact],
    {cwd: scratch, encoding: 'utf8', maxBuffer: 2 ** 28});
  assert.equal(result.status, status, result.stderr);
  return result.stdout;
}

/** Gives a line to a shell, as a reader who had copied it would. */
function paste(line) {
  const env = {...process.env, PATH: `${path.dirname(cubesimPath)}:${process.env.PATH}`};
  const result = spawnSync('sh', ['-c', line], {cwd: scratch, encoding: 'utf8', env});
  assert.equal(result.status, 0, `${line}\n${result.stderr}`);
  return result.stdout;
}

/** The rows of what `report --csv` writes, if no cell is quoted. Numbers become numbers. */
function storedRows(choice) {
  const [heading, ...rows] = cubesim(`report ${choice} --csv -`).trim().split(/\r?\n/)
    .map((line) => line.split(','));
  return rows.map((cells) => Object.fromEntries(heading.map((name, i) =>
    [name, cells[i] === '' || isNaN(cells[i]) ? cells[i] : Number(cells[i])])));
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
    cells: `${card} td:nth-child(${index})`,
    sort: () => browser.click(`${card} th:nth-child(${index}) button`),
    texts() { return browser.texts(this.cells); },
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

async function tipOf(selector) {
  return browser.hover(await browser.pointIn(selector));
}

/** The stretch of time that the first timeline shows. */
async function shownUs() {
  return numbersIn((await browser.texts('.range'))[0]);
}

async function assertRedraws(act) {
  const picture = () => browser.call(() => document.querySelector('canvas').toDataURL());
  const before = await picture();
  await act();
  assert(await picture() !== before, `nothing was redrawn by ${act}`);
}

/** The point of the first swimlane at which it shows that share of its time. */
async function pointOfTime(share, down) {
  const left = await browser.pointIn('.swimlane', 0, down);
  const right = await browser.pointIn('.swimlane', 1, down);
  return {x: left.x + NAMES_WIDTH + share * (right.x - left.x - NAMES_WIDTH), y: left.y};
}

module.exports = {AWKWARD, BANDS, MATMUL, assertNear, assertRedraws, assertSorts, browser, column,
  cubesim, numbersIn, openReport, pageFile, paste, pointOfTime, scratch, shownUs, storedRows, text,
  tipOf};
