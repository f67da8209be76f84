// The one tooltip, which follows the pointer.
import {byId, factList, html} from './dom.js';

/** @typedef {import('./types.js').Tip} Tip */

/** @param {MouseEvent} event @param {Tip} tip */
export function showTip(event, tip) {
  const gap = 14;
  const box = byId('tooltip');
  box.replaceChildren(html('b', {}, [tip.title]), factList(tip.facts));
  box.hidden = false;
  /** @param {number} at @param {number} size @param {number} room */
  const place = (at, size, room) =>
    `${at + gap + size < room ? at + gap : Math.max(4, at - gap - size)}px`;
  box.style.left = place(event.clientX, box.offsetWidth, document.documentElement.clientWidth);
  box.style.top = place(event.clientY, box.offsetHeight, window.innerHeight);
}

export function hideTip() {
  byId('tooltip').hidden = true;
}

/**
 * A finger cannot hover, so what it taps stays described until the next tap.
 * @template {Element} E @param {E} element @param {() => Tip} describe @returns {E}
 */
export function withTip(element, describe) {
  for (const type of ['pointermove', 'pointerup']) {
    element.addEventListener(type,
      (event) => showTip(/** @type {MouseEvent} */ (event), describe()));
  }
  element.addEventListener('pointerleave', (event) => {
    if (/** @type {PointerEvent} */ (event).pointerType !== 'touch') hideTip();
  });
  return element;
}
