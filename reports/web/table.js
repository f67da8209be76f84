// Tables that sort by any column, and show their first rows until asked for more.
import {compareNaturally} from './data.js';
import {button, html} from './dom.js';
import {countText} from './format.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Child} Child */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => any} value What it sorts by; null for an empty cell.
 * @property {(value: any, row: Row) => Child} [show] The value as text, by default.
 * @property {'number' | 'wide' | 'prose' | 'code'} [style]
 */

const MORE_ROWS = 500;

/** @param {string} title @param {string} key @returns {Column} */
export function textColumn(title, key) {
  return {title, value: (row) => row[key]};
}

/** @param {string} title @param {string} key @param {Column['show']} show @returns {Column} */
export function numberColumn(title, key, show) {
  return {title, value: (row) => row[key], show, style: 'number'};
}

/** @param {Column} column @param {Row} row */
function isBlank(column, row) {
  const value = column.value(row);
  return value === null || value === undefined;
}

/** @param {Column} column @param {Row} row @param {string} style */
function tableCell(column, row, style) {
  const show = column.show || String;
  const content = isBlank(column, row) ? html('span', {class: 'muted'}, ['–'])
    : show(column.value(row), row);
  const cell = html('td', {class: style},
    [style.includes('names') ? html('div', {}, [content]) : content]);
  const text = cell.textContent || '';
  if (text.length > 40 && !/prose|code/.test(style)) cell.title = text; // it may be cut short
  return cell;
}

/**
 * Empty cells come last either way.
 * @param {Row[]} rows @param {Column} column @param {number} sign
 */
function sortedBy(rows, column, sign) {
  return rows.filter((row) => !isBlank(column, row))
    .sort((a, b) => sign * compareNaturally(column.value(a), column.value(b)))
    .concat(rows.filter((row) => isBlank(column, row)));
}

/**
 * A column in which every cell is empty is left out. The first that holds no number names the rows,
 * and stays in view while the others scroll.
 * @param {Column[]} allColumns @param {Row[]} rows @param {number} firstRows
 */
export function sortableTable(allColumns, rows, firstRows = 15) {
  const columns = allColumns.filter((column) => rows.some((row) => !isBlank(column, row)));
  const names = columns.find((column) => column.style !== 'number');
  const styleOf = (/** @type {Column} */ column) =>
    [column.style, column === names && 'names'].filter(Boolean).join(' ');
  const body = html('tbody');
  let order = rows;
  let shown = rows.length <= firstRows + 3 ? rows.length : firstRows;
  const more = button('', () => {
    shown += MORE_ROWS;
    fill();
  }, {class: 'more'});

  function fill() {
    body.replaceChildren(...order.slice(0, shown).map((row) =>
      html('tr', {}, columns.map((column) => tableCell(column, row, styleOf(column))))));
    const left = rows.length - shown;
    more.hidden = left <= 0;
    more.textContent = left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${countText(left)}`
      : `Show ${left} more`;
  }

  /** @param {Column} column @param {HTMLElement} heading */
  function sort(column, heading) {
    const descending = heading.getAttribute('aria-sort') === 'ascending';
    headings.forEach((other) => other.removeAttribute('aria-sort'));
    heading.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    order = sortedBy(rows, column, descending ? -1 : 1);
    fill();
  }

  const headings = columns.map((column) => {
    const heading = html('th', {class: styleOf(column), scope: 'col'});
    heading.append(button(column.title, () => sort(column, heading)));
    return heading;
  });
  fill();
  const table = html('table', {}, [html('thead', {}, [html('tr', {}, headings)]), body]);
  return html('div', {}, [html('div', {class: 'scroll'}, [table]), more]);
}
