// Reading the page's data, and small sums over it.

/** @typedef {import('./types.js').Row} Row */

/** @param {import('./types.js').Packed} packed @returns {Row[]} */
export function unpack({columns, rows}) {
  return rows.map((cells) => {
    const row = Object.create(null); // users name some columns, so nothing may be inherited
    columns.forEach((name, i) => { row[name] = cells[i]; });
    return row;
  });
}

/** @template T @param {T[]} items @param {(item: T) => number} value @returns {number} */
export function sumOf(items, value) {
  return items.reduce((sum, item) => sum + value(item), 0);
}

/** @template T @param {T[]} items @param {(item: T) => number} value @returns {number} */
export function maxOf(items, value) {
  return items.reduce((most, item) => Math.max(most, value(item)), -Infinity);
}

/** @template T @param {T[]} items @param {(item: T) => number} value @returns {number} */
export function minOf(items, value) {
  return -maxOf(items, (item) => -value(item));
}

/** @param {number} value @param {number} low @param {number} high @returns {number} */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @template T, K @param {T[]} items @param {(item: T) => K} keyOf @returns {Map<K, T[]>} */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/**
 * The index of the first item that passes a test which all later items pass too.
 * @template T @param {T[]} items @param {(item: T) => boolean} passes @returns {number}
 */
export function firstPassing(items, passes) {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Sets each one's `front`.
 * @param {import('./types.js').Bar[]} bars Those of one lane, in order.
 */
export function queueUp(bars) {
  let busyUntil = 0;
  for (const bar of bars) {
    bar.front = Math.max(bar.start, busyUntil);
    busyUntil = Math.max(bar.end, busyUntil);
  }
}

const collator = new Intl.Collator('en', {numeric: true});

/**
 * Numbers by size, and text with its numbers by size: 64x64 comes before 128x64.
 * @param {unknown} a @param {unknown} b @returns {number}
 */
export function compareNaturally(a, b) {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  return collator.compare(String(a), String(b));
}
