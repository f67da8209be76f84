// Figures rounded for reading. Each takes null, where a figure means nothing, and gives it back.

/** @typedef {(value: number | null) => string | null} Format */

/** @param {(value: number) => string} format @returns {Format} */
function orNull(format) {
  return (value) => (value === null || !Number.isFinite(value) ? null : format(value));
}

/** @param {number} value @param {number} decimals @returns {string} */
export function fixedText(value, decimals) {
  const [whole, fraction] = value.toFixed(decimals).split('.');
  return whole.replace(/\B(?=(\d{3})+$)/g, ',') + (fraction ? `.${fraction}` : '');
}

/**
 * At least three digits.
 * @param {number} value @returns {string}
 */
function roundedText(value) {
  return fixedText(value, Number.isInteger(value) || value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

export const countText = orNull((count) => fixedText(count, 0));
export const factorText = orNull((factor) => `${fixedText(factor, factor < 10 ? 2 : 0)}×`);
export const percentText = orNull((share) => `${(100 * share).toFixed(1)}%`);
export const microsText = orNull((us) => `${fixedText(us, us > 0 && us < 1 ? 3 : 2)} µs`);
export const rateText = orNull((gbPerS) => `${roundedText(gbPerS)} GB/s`);
export const changeText = orNull((change) =>
  `${change < 0 ? '−' : '+'}${(100 * Math.abs(change)).toFixed(1)}%`);

export const bytesText = orNull((bytes) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const unit = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${roundedText(bytes / 1024 ** unit)} ${units[unit]}`;
});

/**
 * A round number, as on an axis.
 * @param {number} value @returns {string}
 */
export function tickText(value) {
  return value.toLocaleString('en', {maximumSignificantDigits: 10});
}

/** @param {string} text @param {number} length @returns {string} */
export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/**
 * A line cannot break within it.
 * @param {string} text
 */
export function unbroken(text) {
  return text.replace(/ /g, '\u00a0');
}
