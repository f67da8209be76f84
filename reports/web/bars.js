// Bars, meters and legends.
import {sumOf} from './data.js';
import {html} from './dom.js';
import {percentText} from './format.js';
import {HUES, heatColour} from './palette.js';
import {withTip} from './tooltip.js';

/** @typedef {import('./types.js').Category} Category */

/** @param {number} share @param {string} colour */
function barPart(share, colour) {
  return html('i', {style: `width: ${100 * share}%; background: ${colour}`});
}

/**
 * Each category's share of the amounts, leaving out those that have none.
 * @param {Category[]} categories @param {number[]} amounts @returns {[string, string | null][]}
 */
export function shareFacts(categories, amounts) {
  const total = sumOf(amounts, Number);
  return categories.map(({name}, i) => [name, amounts[i] ? percentText(amounts[i] / total) : null]);
}

/**
 * @param {string} title For its tooltip.
 * @param {Category[]} categories @param {number[]} amounts
 * @param {number} full The amount that fills the bar.
 */
export function stackedBar(title, categories, amounts, full) {
  const parts = amounts.map((amount, i) =>
    amount > 0 && barPart(amount / full, categories[i].colour));
  return withTip(html('div', {class: 'bar'}, parts),
    () => ({title, facts: shareFacts(categories, amounts)}));
}

/** @param {number} share @param {string | null} text @param {string} colour */
export function meter(share, text, colour = HUES.blue) {
  return html('div', {class: 'meter'}, [
    html('div', {class: 'bar'}, [barPart(share, colour)]),
    html('span', {}, [text]),
  ]);
}

/**
 * A name after its colour.
 * @param {Category} category @param {string | null} aside
 */
export function keyed({name, colour}, aside = null) {
  return html('span', {}, [
    html('i', {class: 'swatch', style: `background: ${colour}`}),
    name,
    aside && html('span', {class: 'muted'}, [` ${aside}`]),
  ]);
}

/** @param {import('./types.js').Child[]} keys */
export function legend(keys) {
  return html('div', {class: 'legend'}, keys);
}

/**
 * Of the categories that some row uses.
 * @param {Category[]} categories @param {number[][]} rows
 */
export function usedLegend(categories, rows) {
  return legend(categories.map((category, i) => rows.some((row) => row[i] > 0) && keyed(category)));
}

/**
 * A heat map's legend.
 * @param {string | null} low @param {string | null} high
 */
export function rampLegend(low, high) {
  const style = `background: linear-gradient(to right, ${heatColour(0)}, ${heatColour(1)})`;
  const ramp = html('i', {class: 'ramp', style});
  return legend([html('span', {}, [low]), ramp, html('span', {}, [high])]);
}
