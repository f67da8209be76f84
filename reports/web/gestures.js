// What the mouse, fingers and keys do to a timeline.
import {clamp} from './data.js';
import {hideTip, showTip} from './tooltip.js';
import {cycleAtX} from './view.js';

/** @typedef {import('./timeline.js').Timeline<any>} AnyTimeline */

// A press that moves less than this chooses what lies as near.
const MOUSE_SLACK_PIXELS = 4;
const FINGER_SLACK_PIXELS = 12;

/**
 * Gives what each key does.
 * @param {AnyTimeline} timeline @returns {[string[], () => void][]}
 */
function keyActions(timeline) {
  return [
    [['w', '+', '='], () => timeline.zoom(1.5)],
    [['s', '-'], () => timeline.zoom(1 / 1.5)],
    [['a'], () => timeline.pan(-0.2)],
    [['d'], () => timeline.pan(0.2)],
    [['0'], () => timeline.reset()],
    [['ArrowLeft'], () => timeline.step(-1, 0)],
    [['ArrowRight'], () => timeline.step(1, 0)],
    [['ArrowUp'], () => timeline.step(0, -1)],
    [['ArrowDown'], () => timeline.step(0, 1)],
    [['Enter'], () => timeline.onOpen()],
    [['Escape'], () => timeline.choose(null)],
  ];
}

export class Gestures {
  /** @param {AnyTimeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.swimlane = timeline.swimlane;
    /**
     * For each pointer that is down: where it is, and the cycle that it took hold of.
     * @type {Map<number, {x: number, y: number, cycle: number}>}
     */
    this.holds = new Map();
    /** @type {{x: number, y: number, pans: boolean, hasMoved: boolean} | null} */
    this.press = null;
    this.takesWheel = false;
  }

  /**
   * The wheel scrolls the page until the timeline is clicked. A touchpad's pinch comes with Ctrl.
   * @param {WheelEvent} event
   */
  onWheel(event) {
    const {timeline} = this;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      timeline.pan((event.deltaX || event.deltaY) * pixels / timeline.view.width);
    } else if (event.ctrlKey || event.metaKey || this.takesWheel) {
      const {x} = this.swimlane.pointOf(event);
      timeline.zoom(2 ** (-event.deltaY * pixels / 240), Math.max(0, x));
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const action = keyActions(this.timeline).find(([keys]) => keys.includes(event.key));
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  }

  /** @param {PointerEvent} event */
  onPress(event) {
    if (event.button !== 0) return;
    const point = this.swimlane.pointOf(event);
    this.holds.set(event.pointerId, {...point, cycle: cycleAtX(this.timeline.view, point.x)});
    const pans = event.shiftKey || event.pointerType === 'touch';
    this.press = {...point, pans, hasMoved: this.holds.size > 1};
    this.swimlane.root.setPointerCapture(event.pointerId);
    hideTip();
  }

  /** @param {PointerEvent} event */
  describePoint(event) {
    const tip = this.swimlane.markPoint(this.swimlane.pointOf(event));
    if (tip) showTip(event, tip);
    else hideTip();
  }

  /**
   * Keeps the cycles that are held under the pointers: one pans, and two pinch.
   * @param {number} spreadBefore The pixels between two pointers before this move.
   */
  follow(spreadBefore) {
    const {timeline} = this;
    const holds = [...this.holds.values()].slice(0, 2);
    const mean = (/** @type {'x' | 'cycle'} */ key) =>
      (holds[0][key] + holds[holds.length - 1][key]) / 2;
    const cycles = timeline.zoomedCycles(this.spread / spreadBefore);
    timeline.show(mean('cycle') - cycles * mean('x') / timeline.view.width, cycles);
  }

  get spread() {
    const [a, b = a] = this.holds.values();
    return Math.max(FINGER_SLACK_PIXELS, Math.hypot(a.x - b.x, a.y - b.y));
  }

  /** @param {PointerEvent} event */
  slack(event) {
    return event.pointerType === 'touch' ? FINGER_SLACK_PIXELS : MOUSE_SLACK_PIXELS;
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const {press} = this;
    const hold = this.holds.get(event.pointerId);
    if (!press || !hold) {
      this.describePoint(event);
      return;
    }
    const spreadBefore = this.spread;
    Object.assign(hold, this.swimlane.pointOf(event));
    if (Math.abs(hold.x - press.x) >= this.slack(event)) press.hasMoved = true;
    if (press.hasMoved && press.pans) this.follow(spreadBefore);
    else if (press.hasMoved) this.swimlane.markRange(press.x, hold.x);
  }

  /** @param {PointerEvent} event */
  onRelease(event) {
    const {press, timeline} = this;
    if (!press || !this.holds.has(event.pointerId)) return;
    this.letGo(event);
    this.takesWheel = event.pointerType === 'mouse';
    if (!press.hasMoved) {
      if (!timeline.chooseAt(press, this.slack(event))) this.describePoint(event);
    } else if (!press.pans) {
      const [a, b] = [press.x, this.swimlane.pointOf(event).x]
        .map((x) => cycleAtX(timeline.view, clamp(x, 0, timeline.view.width)));
      timeline.show(Math.min(a, b), Math.abs(a - b));
    }
  }

  /**
   * A finger that stays takes a new hold, so that the view does not jump.
   * @param {PointerEvent} event
   */
  letGo(event) {
    this.holds.delete(event.pointerId);
    for (const hold of this.holds.values()) hold.cycle = cycleAtX(this.timeline.view, hold.x);
  }

  /** @param {PointerEvent} event */
  onLeave(event) {
    this.takesWheel = false;
    if (event.pointerType === 'touch') return; // What it tapped stays described.
    this.swimlane.clearMarks();
    hideTip();
  }

  listen() {
    const {root} = this.swimlane;
    root.addEventListener('wheel', (event) => this.onWheel(event), {passive: false});
    root.addEventListener('keydown', (event) => this.onKey(event));
    root.addEventListener('pointerdown', (event) => this.onPress(event));
    root.addEventListener('pointermove', (event) => this.onMove(event));
    root.addEventListener('pointerup', (event) => this.onRelease(event));
    root.addEventListener('pointercancel', (event) => this.letGo(event));
    root.addEventListener('pointerleave', (event) => this.onLeave(event));
    root.addEventListener('dblclick', () => this.timeline.reset());
    // One finger may scroll the page, but two are ours whichever way they move.
    root.addEventListener('touchmove', (event) => {
      if (event.touches.length > 1 && event.cancelable) event.preventDefault();
    }, {passive: false});
  }
}
