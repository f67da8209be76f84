// Tracks stacked on a canvas. A second canvas lies over it for what follows the pointer, so that
// hovering redraws no tasks.
import {html} from './dom.js';
import {NAMES_WIDTH} from './tracks.js';

/** @typedef {import('./types.js').Inks} Inks */
/** @typedef {import('./types.js').Track} Track */

const TRACK_GAP = 8;

/** @returns {Inks} */
function themeInks() {
  const style = getComputedStyle(document.documentElement);
  const [ink, muted, rule, well, card] = ['ink', 'muted', 'rule', 'well', 'card']
    .map((name) => style.getPropertyValue(`--${name}`));
  return {ink, muted, rule, well, card};
}

export class Swimlane {
  /** @param {Track[]} tracks @param {import('./types.js').View} view @param {string} summary */
  constructor(tracks, view, summary) {
    this.view = view;
    this.height = 0;
    this.bands = tracks.map((track) => {
      this.height += track.height + TRACK_GAP;
      return {track, top: this.height - track.height - TRACK_GAP / 2};
    });
    this.picture = html('canvas', {style: `height: ${this.height}px`});
    this.overlay = html('canvas', {style: `height: ${this.height}px`});
    this.root = html('div', {class: 'swimlane', tabindex: 0, role: 'application',
      'aria-label': summary}, [this.picture, this.overlay]);
  }

  /** @param {Track} track */
  topOf(track) {
    return this.bands.filter((band) => band.track === track)[0].top;
  }

  /**
   * Clears a canvas, and gives a pen whose x is 0 where the view starts.
   * @param {HTMLCanvasElement} canvas @returns {CanvasRenderingContext2D}
   */
  blank(canvas) {
    const scale = window.devicePixelRatio;
    canvas.width = Math.round(this.root.clientWidth * scale);
    canvas.height = Math.round(this.height * scale);
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    pen.setTransform(scale, 0, 0, scale, NAMES_WIDTH * scale, 0);
    pen.font = `11px ${getComputedStyle(this.root).fontFamily}`;
    pen.textBaseline = 'middle';
    return pen;
  }

  /** @param {CanvasRenderingContext2D} pen */
  clipToView(pen) {
    pen.beginPath();
    pen.rect(0, -TRACK_GAP, this.view.width, this.height + TRACK_GAP);
    pen.clip();
  }

  draw() {
    this.view.width = Math.max(1, this.root.clientWidth - NAMES_WIDTH);
    const pen = this.blank(this.picture);
    const inks = themeInks();
    for (const {track, top} of this.bands) {
      pen.save();
      pen.translate(0, top);
      track.drawNames(pen, inks);
      this.clipToView(pen);
      track.draw(pen, inks, this.view);
      pen.restore();
    }
    this.clearMarks();
  }

  clearMarks() {
    this.blank(this.overlay);
  }

  /** @param {MouseEvent} event @returns {{x: number, y: number}} */
  pointOf(event) {
    const box = this.root.getBoundingClientRect();
    return {x: event.clientX - box.left - NAMES_WIDTH, y: event.clientY - box.top};
  }

  /**
   * Shades all tracks between two places.
   * @param {number} x @param {number} otherX
   */
  markRange(x, otherX) {
    const pen = this.blank(this.overlay);
    this.clipToView(pen);
    pen.fillStyle = 'rgba(120, 135, 160, 0.35)';
    pen.fillRect(x, 0, otherX - x, this.height);
    return pen;
  }

  /** @param {{x: number, y: number}} point @returns {import('./types.js').Tip | null} */
  markPoint({x, y}) {
    const pen = this.markRange(x - 0.5, x + 0.5);
    const band = this.bands.find(({track, top}) => y >= top && y < top + track.height);
    if (!band || x < 0) return null;
    pen.translate(0, band.top);
    return band.track.hover(pen, themeInks(), this.view, x, y - band.top);
  }
}
