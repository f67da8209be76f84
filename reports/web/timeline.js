// The timeline of a run: its controls, and what the pointer and the keys do to the view.
import {keyed, legend} from './bars.js';
import {clamp} from './data.js';
import {button, html, note, panel} from './dom.js';
import {countText} from './format.js';
import {laneTrack} from './lanes.js';
import {timeText} from './run.js';
import {Swimlane} from './swimlane.js';
import {hideTip, showTip} from './tooltip.js';
import {axisTrack, counterTracks, pathTrack} from './tracks.js';
import {cycleAtX, moveView} from './view.js';

/** @typedef {import('./types.js').Run} Run */

const MOST_LEGEND_LABELS = 60;

class Timeline {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    /** @type {import('./types.js').View} */
    this.view = {from: 0, to: run.cycles, width: 1, label: null, criticalOnly: false};
    this.swimlane = new Swimlane(
      [axisTrack(run), pathTrack(run), ...counterTracks(run), laneTrack(run)], this.view);
    this.range = html('output', {id: 'range', class: 'muted'});
    this.frame = 0;
    /** @type {{x: number, from: number, pans: boolean} | null} */
    this.drag = null;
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

  /** @param {number} from @param {number} cycles */
  show(from, cycles) {
    moveView(this.view, from, cycles, this.run.cycles);
    hideTip();
    this.redraw();
  }

  /**
   * What is at `x` stays there.
   * @param {number} factor @param {number} x
   */
  zoom(factor, x = this.view.width / 2) {
    const cycles = Math.min(this.run.cycles, this.shownCycles / factor);
    this.show(cycleAtX(this.view, x) - cycles * x / this.view.width, cycles);
  }

  /** @param {number} views */
  pan(views) {
    this.show(this.view.from + views * this.shownCycles, this.shownCycles);
  }

  reset() {
    this.show(0, this.run.cycles);
  }

  /**
   * The wheel scrolls the page until the timeline is clicked.
   * @param {WheelEvent} event
   */
  onWheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.pan((event.deltaX || event.deltaY) * pixels / this.view.width);
    else if (event.ctrlKey || event.metaKey || document.activeElement === this.swimlane.root)
      this.zoom(2 ** (-event.deltaY * pixels / 240), Math.max(0, this.swimlane.pointOf(event).x));
    else
      return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (['w', '+', '='].includes(event.key)) this.zoom(1.5);
    else if (['s', '-'].includes(event.key)) this.zoom(1 / 1.5);
    else if (['a', 'ArrowLeft'].includes(event.key)) this.pan(-0.2);
    else if (['d', 'ArrowRight'].includes(event.key)) this.pan(0.2);
    else if (event.key === '0') this.reset();
    else if (event.key === 'Escape') this.swimlane.root.blur();
  }

  /** @param {PointerEvent} event */
  onPress(event) {
    if (event.button !== 0) return;
    this.drag = {x: this.swimlane.pointOf(event).x, from: this.view.from, pans: event.shiftKey};
    this.swimlane.root.setPointerCapture(event.pointerId);
    hideTip();
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const {drag, shownCycles} = this;
    const point = this.swimlane.pointOf(event);
    if (!drag) {
      const tip = this.swimlane.markPoint(point);
      if (tip) showTip(event, tip);
      else hideTip();
    } else if (drag.pans) {
      this.show(drag.from + (drag.x - point.x) / this.view.width * shownCycles, shownCycles);
    } else {
      this.swimlane.markRange(drag.x, point.x);
    }
  }

  /** @param {PointerEvent} event */
  onRelease(event) {
    const {drag, view} = this;
    const {x} = this.swimlane.pointOf(event);
    this.drag = null;
    if (!drag || drag.pans || Math.abs(x - drag.x) < 4) return;
    const [a, b] = [drag.x, x].map((end) => cycleAtX(view, clamp(end, 0, view.width)));
    this.show(Math.min(a, b), Math.abs(a - b));
  }

  onLeave() {
    this.drag = null;
    this.swimlane.clearMarks();
    this.swimlane.root.blur();
    hideTip();
  }

  listen() {
    const {root} = this.swimlane;
    root.addEventListener('wheel', (event) => this.onWheel(event), {passive: false});
    root.addEventListener('keydown', (event) => this.onKey(event));
    root.addEventListener('pointerdown', (event) => this.onPress(event));
    root.addEventListener('pointermove', (event) => this.onMove(event));
    root.addEventListener('pointerup', (event) => this.onRelease(event));
    root.addEventListener('pointerleave', () => this.onLeave());
    root.addEventListener('dblclick', () => this.reset());
    new ResizeObserver(() => this.redraw()).observe(root);
    new MutationObserver(() => this.redraw())
      .observe(document.documentElement, {attributeFilter: ['data-theme']});
  }
}

/** @param {Timeline} timeline */
function timelineControls(timeline) {
  const criticalOnly = html('input', {type: 'checkbox', id: 'critical-only'});
  criticalOnly.addEventListener('change', () => {
    timeline.view.criticalOnly = criticalOnly.checked;
    timeline.redraw();
  });
  return html('div', {class: 'controls'}, [
    button('+', () => timeline.zoom(2), {id: 'zoom-in', 'aria-label': 'Zoom in'}),
    button('−', () => timeline.zoom(0.5), {'aria-label': 'Zoom out'}),
    button('←', () => timeline.pan(-0.5), {'aria-label': 'Earlier'}),
    button('→', () => timeline.pan(0.5), {'aria-label': 'Later'}),
    button('Whole run', () => timeline.reset(), {id: 'zoom-reset'}),
    html('label', {}, [criticalOnly, 'Only the critical path']),
    timeline.range,
    html('span', {class: 'hint'},
      ['Drag or Ctrl-scroll to zoom, Shift-drag to pan. Critical tasks are outlined.']),
  ]);
}

/**
 * Pressing a label picks out its tasks.
 * @param {Timeline} timeline
 */
function labelLegend(timeline) {
  const {run, view} = timeline;
  const labels = run.labels.slice(0, MOST_LEGEND_LABELS);
  const keys = labels.map((label) => button(keyed({name: label.name, colour: label.colour}), () => {
    view.label = view.label === label ? null : label;
    keys.forEach((key, i) => key.setAttribute('aria-pressed', String(labels[i] === view.label)));
    timeline.redraw();
  }, {'aria-pressed': 'false'}));
  const unlisted = run.labels.length - labels.length;
  return legend([...keys, unlisted > 0 && `and ${countText(unlisted)} more`]);
}

/** @param {Run} run */
export function timelineCard(run) {
  const {run_id: id, has_tasks: hasTasks} = run.summary;
  if (!hasTasks) {
    return panel([note('This run was stored without its tasks, as a sweep’s runs are. ' +
      `“cubesim rerun ${id}” stores it with them.`)]);
  }
  const timeline = new Timeline(run);
  timeline.listen();
  return panel([
    timelineControls(timeline),
    timeline.swimlane.root,
    run.tasks.length === run.totals.tasks ? labelLegend(timeline)
      : note(`${countText(run.totals.tasks)} tasks are too many for a page. ` +
        `“cubesim report ${id} --trace OUT --from US --to US” writes some for Perfetto.`),
  ]);
}
