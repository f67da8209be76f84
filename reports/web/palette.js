// The colours that stand for data: mid-tones, which read on the light theme and on the dark.

export const HUES = {
  blue: '#4f81c7', teal: '#3fa796', amber: '#e3a444', red: '#d4645c',
  violet: '#9078c4', green: '#86ad55', sky: '#7dbde0', pink: '#dc8fb4',
  brown: '#a87c5a', sand: '#d6c77c', lilac: '#b9a9de', slate: '#6f7f93',
  olive: '#8c8a3c', lime: '#bcd45f', mint: '#8fd3b6', wine: '#a8547a',
  plum: '#6d4f9c',
  grey: '#a3abb6', faint: 'rgba(140, 150, 165, 0.2)',
};

const SERIES_COLOURS = Object.values(HUES).slice(0, 12);

/** In the order of Spent in reports/verdict/causes.h. */
export const SPENT_COLOURS = [
  HUES.blue, HUES.teal, HUES.amber, HUES.sand, HUES.brown, HUES.olive, HUES.pink,
  HUES.red, HUES.green, HUES.sky, HUES.violet, HUES.lilac, HUES.grey,
  HUES.slate, HUES.lime, HUES.mint, HUES.wine, HUES.plum,
];

/** @param {number} index @returns {string} */
export function seriesColour(index) {
  return SERIES_COLOURS[index % SERIES_COLOURS.length];
}

/**
 * It follows from the name alone, so a label has one colour on every page. Steps of the golden
 * ratio put names such as c1 and c2 far apart, and the seed parts those of the bundled kernels.
 * @param {string} name @returns {string}
 */
export function nameColour(name) {
  const hash = [...name].reduce((mixed, letter) =>
    Math.imul(mixed ^ letter.charCodeAt(0), 0x9e3779b1) >>> 0, 6242);
  const hue = name ? 360 * hash / 2 ** 32 : 255;
  return `oklch(${[62, 72, 82][hash % 3]}% 0.12 ${hue.toFixed(0)})`;
}

/**
 * A heat map's cell, under the theme's own ink.
 * @param {number} share @returns {string}
 */
export function heatColour(share) {
  return `rgba(66, 128, 214, ${(0.06 + 0.8 * share).toFixed(3)})`;
}
