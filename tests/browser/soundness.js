// What must hold of every page, on a desk and on a phone. Most functions here run inside the page.
'use strict';

const assert = require('assert').strict;
const {browser, text} = require('./reader.js');

/** A browser drops a declaration that it cannot read, and says nothing. */
function unreadableDeclarations() {
  const sheet = document.querySelector('style').textContent.replace(/\/\*.*?\*\/|!important/g, '');
  return [...sheet.matchAll(/\{([^{}]*)\}/g)].flatMap(([, block]) => block.split(';'))
    .filter((declaration) => declaration.trim() && !CSS.supports(declaration));
}

/** Those that are drawn under 11 pixels high, or reach outside their card. */
function unreadablePlotTexts() {
  return [...document.querySelectorAll('.plot text')].filter((element) => {
    const {a, b} = element.getScreenCTM();
    const box = element.getBoundingClientRect();
    const card = element.closest('.card').getBoundingClientRect();
    return parseFloat(getComputedStyle(element).fontSize) * Math.hypot(a, b) < 11 ||
      (box.width > 0 && (box.left < card.left || box.right > card.right));
  }).map((element) => element.textContent);
}

/** Scrolls each table and heat map to its end, and gives those whose names are then out of view. */
function namesScrolledAway() {
  return [...document.querySelectorAll('.scroll, .heat')].filter((frame) => {
    const name = frame.querySelector('td:not(.number), .side');
    if (!name) return false;
    frame.scrollLeft = frame.scrollWidth;
    const [box, room] = [name, frame].map((element) => element.getBoundingClientRect());
    frame.scrollLeft = 0;
    return box.left < room.left - 1 || box.right > room.right + 1;
  }).map((frame) => frame.closest('.card').id);
}

function verdictIsOnFirstScreen() {
  window.scrollTo(0, 0);
  const verdict = document.querySelector('.reason');
  return !verdict || verdict.getBoundingClientRect().bottom <= window.innerHeight;
}

async function assertSound() {
  assert.deepEqual(await browser.call(unreadableDeclarations), []);
  assert.deepEqual(await browser.texts('#stray'), []);
  assert.doesNotMatch(await text('main'), /\b(NaN|undefined|null|Infinity)\b/);
  assert(await browser.call(() => document.body.scrollWidth) <= browser.screen.width, 'overflows');
  assert.deepEqual(await browser.call(unreadablePlotTexts), []);
  assert.deepEqual(await browser.call(namesScrolledAway), []);
  assert(await browser.call(verdictIsOnFirstScreen), 'the verdict is below the first screen');
}

module.exports = {assertSound};
