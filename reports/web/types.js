// The shapes that several modules share. Times are cycles since the launch.

/**
 * Rows as reports/html/data.c writes them.
 * @typedef {{columns: string[], rows: any[][]}} Packed
 */

/**
 * One row by column name. Most are rows of the store, whose schema is in traces/sql.
 * @typedef {Record<string, any>} Row
 */

/**
 * All that a page is given: its `kind`, the `stretches` of a run, and a Packed for each other name.
 * @typedef {{kind: string, stretches: number[][]} & Record<string, Packed>} PageData
 */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * What a tooltip says. A fact with no value is left out.
 * @typedef {{title: string, facts: [string, string | null][]}} Tip
 */

/**
 * One of the things among which a whole is shared out.
 * @typedef {{name: string, colour: string}} Category
 */

/**
 * @typedef {object} Task
 * @property {number} id
 * @property {Row} label
 * @property {number} site
 * @property {number} core
 * @property {number} start
 * @property {number} end
 * @property {number} front When it became its core's oldest task; before that, it overlaps another.
 * @property {number} waitCycles From ready to started.
 * @property {number} releaser The task that it waited for last, or its own id.
 * @property {boolean} critical
 * @property {number} instructions
 * @property {number} readBytes
 * @property {number} hbmReadBytes
 */

/**
 * A run that has figures.
 * @typedef {object} Run
 * @property {PageData} data
 * @property {Row} summary Its row of run_summary.
 * @property {Row} totals
 * @property {number} cycles
 * @property {number} clockMhz
 * @property {Map<string, number>} chip Figures by SECTION.KEY.
 * @property {Row[]} cores Each has a `name` too.
 * @property {Row[]} pipes
 * @property {Row[]} labels Each has a `name` and a `colour` too.
 * @property {Category[]} spent What the critical path can be spent on.
 * @property {Task[]} tasks By id; empty if they were not kept.
 * @property {Task[][]} lanes The tasks of each core, in the order in which they started.
 */

/**
 * The part of the run that the timeline shows, and how.
 * @typedef {object} View
 * @property {number} from
 * @property {number} to
 * @property {number} width In CSS pixels, without the names at the left.
 * @property {Row | null} label The one to pick out.
 * @property {boolean} criticalOnly
 */

/**
 * The theme's colours, for a canvas.
 * @typedef {Record<'ink' | 'muted' | 'rule' | 'well' | 'card', string>} Inks
 */

/**
 * A band of the timeline. It draws with the origin at its top left; names lie at negative x.
 * @typedef {object} Track
 * @property {number} height
 * @property {(pen: CanvasRenderingContext2D, inks: Inks) => void} drawNames
 * @property {(pen: CanvasRenderingContext2D, inks: Inks, view: View) => void} draw
 * @property {(pen: CanvasRenderingContext2D, inks: Inks, view: View, x: number, y: number) =>
 *     Tip | null} hover Marks what lies at a point, and describes it.
 */

export {};
