// Dots on a plot, each with a name that cannot be taken for another's.
import {clamp} from './data.js';
import {svg} from './dom.js';
import {shortened} from './format.js';
import {LETTER_PIXELS, plotText} from './plot.js';
import {withTip} from './tooltip.js';

/**
 * @typedef {{x: number, y: number, r: number, name: string, colour: string,
 *     tip: import('./types.js').Tip}} Dot In pixels.
 * @typedef {{left: number, right: number, top: number, bottom: number}} Box
 */

const MOST_NAMED_DOTS = 40;
const NAME_LETTERS = 20;
const NAME_HEIGHT = 13;

/** @param {Box} a @param {Box} b */
function boxesMeet(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/**
 * The places for a name, the nearest first: to either side, and then above and below.
 * @param {Dot} dot @returns {Box[]}
 */
function namePlaces({x, y, r, name}) {
  const width = LETTER_PIXELS * Math.min(NAME_LETTERS, name.length);
  return [9, 24, 48].flatMap((gap) => [0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5].flatMap((rows) =>
    [x + r + gap, x - r - gap - width].map((left) => {
      const top = y + (rows - 0.5) * NAME_HEIGHT;
      return {left, right: left + width, top, bottom: top + NAME_HEIGHT,
        away: Math.hypot(gap, rows * NAME_HEIGHT)};
    }))).sort((a, b) => a.away - b.away);
}

/**
 * A line in the dot's colour joins each name to its centre, and the name describes it too, so even
 * a dot that is hidden can be read. Smaller dots lie on top.
 * @param {Box} room @param {Dot[]} dots Those that most need a name come first.
 */
export function namedDots(room, dots) {
  /** @type {Box[]} */
  const taken = dots.map(({x, y, r}) => ({left: x - r, right: x + r, top: y - r, bottom: y + r}));
  const describe = (/** @type {Dot} */ dot) => () => {
    const others = dots.filter((other) => other !== dot &&
      Math.hypot(other.x - dot.x, other.y - dot.y) < other.r + dot.r).map(({name}) => name);
    /** @type {[string, string | null]} */
    const overlaps = ['overlaps', shortened(others.join(', '), 120) || null];
    return {...dot.tip, facts: [...dot.tip.facts, overlaps]};
  };
  const names = dots.slice(0, MOST_NAMED_DOTS).flatMap((dot) => {
    const place = namePlaces(dot).find((box) => box.left > room.left && box.right < room.right &&
      box.top > room.top && box.bottom < room.bottom &&
      !taken.some((other) => boxesMeet(box, other)));
    if (!place) return [];
    taken.push({...place, left: place.left - 8, right: place.right + 8});
    const [x, y] = [clamp(dot.x, place.left, place.right), place.top + NAME_HEIGHT / 2];
    const text = plotText(x, y, shortened(dot.name, NAME_LETTERS), x > dot.x ? 'start' : 'end',
      {class: 'name of-dot'});
    return [{
      line: svg('line', {class: 'leader', stroke: dot.colour, x1: dot.x, y1: dot.y,
        x2: x - 2 * Math.sign(x - dot.x), y2: y}),
      text: withTip(text, describe(dot)),
    }];
  });
  return [
    ...names.map(({line}) => line),
    ...[...dots].sort((a, b) => b.r - a.r).map((dot) => withTip(svg('circle',
      {class: 'mark', cx: dot.x, cy: dot.y, r: dot.r, fill: dot.colour}), describe(dot))),
    ...names.map(({text}) => text),
  ];
}
