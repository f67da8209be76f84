// Tracks over one time axis: which part of it is shown, and which bar is chosen.
import {clamp} from './data.js';
import {button, factList, html} from './dom.js';
import {Gestures} from './gestures.js';
import {timeText} from './run.js';
import {Swimlane} from './swimlane.js';
import {hideTip} from './tooltip.js';
import {NARROWEST_VIEW_CYCLES, cycleAtX, moveView} from './view.js';

/** @template {import('./types.js').Bar} B */
export class Timeline {
  /**
   * @param {import('./types.js').Run} run
   * @param {import('./types.js').Track[]} tracks Those above the lanes.
   * @param {import('./lanes.js').Lanes<B>} lanes
   * @param {{first: number, last: number, item: string, lane: string}} scope Its cycles, and the
   *     words for a bar and a lane.
   */
  constructor(run, tracks, lanes, {first, last, item, lane}) {
    this.run = run;
    this.lanes = lanes;
    /** @type {import('./types.js').View} */
    this.view = {first, last, from: first, to: last, width: 1, label: null, criticalOnly: false};
    this.swimlane = new Swimlane([...tracks, lanes], this.view,
      `The ${item}s of each ${lane} over time. The arrow keys choose one.`);
    this.range = html('output', {class: 'range muted'});
    this.frame = 0;

    this.facts = html('div', {'aria-live': 'polite'});
    this.buttons = html('div', {class: 'controls'}, [
      button('‹', () => this.step(-1, 0), {'aria-label': `The ${item} before`}),
      button('›', () => this.step(1, 0), {'aria-label': `The ${item} after`}),
      button('˄', () => this.step(0, -1), {'aria-label': `The ${lane} above`}),
      button('˅', () => this.step(0, 1), {'aria-label': `The ${lane} below`}),
      button('×', () => this.choose(null), {'aria-label': 'Choose none'}),
    ]);
    /** It describes the chosen bar, for those who cannot hover. */
    this.readout = html('div', {class: 'readout', hidden: ''}, [this.facts, this.buttons]);

    /** @type {(bar: B) => void} */
    this.onChoose = () => {};
    /** @type {(lane: import('./types.js').Lane) => void} */
    this.onChooseLane = () => {};
    this.onOpen = () => {};

    new Gestures(this).listen();
    this.sizeWatch = new ResizeObserver(() => this.redraw());
    this.sizeWatch.observe(this.swimlane.root);
    this.themeWatch = new MutationObserver(() => this.redraw());
    this.themeWatch.observe(document.documentElement, {attributeFilter: ['data-theme']});
  }

  /** Call it before taking the timeline off the page. */
  close() {
    this.sizeWatch.disconnect();
    this.themeWatch.disconnect();
    cancelAnimationFrame(this.frame);
  }

  /** At most once a frame, however many events ask. */
  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      this.swimlane.draw();
      this.range.textContent =
        `${timeText(this.run, this.view.from)} to ${timeText(this.run, this.view.to)}`;
    });
  }

  get shownCycles() {
    return this.view.to - this.view.from;
  }

  /** @param {number} factor */
  zoomedCycles(factor) {
    const {first, last} = this.view;
    return Math.min(last - first, Math.max(NARROWEST_VIEW_CYCLES, this.shownCycles / factor));
  }

  /** @param {number} from @param {number} cycles */
  show(from, cycles) {
    moveView(this.view, from, cycles);
    hideTip();
    this.redraw();
  }

  /**
   * What is at `x` stays there.
   * @param {number} factor @param {number} x
   */
  zoom(factor, x = this.view.width / 2) {
    const cycles = this.zoomedCycles(factor);
    this.show(cycleAtX(this.view, x) - cycles * x / this.view.width, cycles);
  }

  /** @param {number} views */
  pan(views) {
    this.show(this.view.from + views * this.shownCycles, this.shownCycles);
  }

  reset() {
    this.show(this.view.first, this.view.last - this.view.first);
  }

  /**
   * The view moves to it if it lies outside.
   * @param {B | null} bar
   */
  choose(bar) {
    const {view, shownCycles} = this;
    this.lanes.chosen = bar;
    this.readout.hidden = !bar;
    const isOutside = bar && (bar.end < view.from || bar.start > view.to);
    this.show(bar && isOutside ? bar.start - shownCycles / 4 : view.from, shownCycles);
    if (!bar) return;
    const {title, facts} = this.lanes.describe(bar);
    this.facts.replaceChildren(html('b', {}, [title]), factList(facts));
    this.onChoose(bar);
  }

  /**
   * Chooses the bar at a point, or the lane whose name is there. It tells whether there was one.
   * @param {{x: number, y: number}} point @param {number} reach
   */
  chooseAt({x, y}, reach) {
    const inLanes = y - this.swimlane.topOf(this.lanes);
    const lane = x < 0 && this.lanes.laneAt(inLanes);
    const bar = x >= 0 && this.lanes.barAt(this.view, x, inLanes, reach);
    if (lane) this.onChooseLane(lane);
    if (bar) this.choose(bar);
    return Boolean(lane || bar);
  }

  /**
   * Chooses a neighbour of the chosen bar, and scrolls the page so that its lane shows.
   * @param {number} later @param {number} below
   */
  step(later, below) {
    if (this.lanes.lanes.length === 0) return;
    const bar = this.lanes.neighbour(this.view, later, below);
    this.choose(bar);
    const y = this.swimlane.root.getBoundingClientRect().top + this.swimlane.topOf(this.lanes) +
      this.lanes.laneOf(bar).top;
    const room = window.innerHeight - this.readout.offsetHeight;
    window.scrollBy(0, y - clamp(y, room / 3, room - 40));
  }

  /** @param {import('./types.js').Child[]} more */
  controls(more) {
    return html('div', {class: 'controls'}, [
      button('+', () => this.zoom(2), {class: 'zoom-in', 'aria-label': 'Zoom in'}),
      button('−', () => this.zoom(0.5), {'aria-label': 'Zoom out'}),
      button('←', () => this.pan(-0.5), {'aria-label': 'Earlier'}),
      button('→', () => this.pan(0.5), {'aria-label': 'Later'}),
      button('Show all', () => this.reset(), {class: 'zoom-reset'}),
      ...more,
      this.range,
      html('span', {class: 'hint by-mouse'},
        ['Drag or Ctrl-scroll to zoom, Shift-drag to pan. Click or use the arrow keys to choose.']),
      html('span', {class: 'hint by-touch'}, ['Pinch to zoom, drag to pan, tap to choose.']),
    ]);
  }
}
