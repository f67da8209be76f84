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
 * All that a page is given: its `kind`; a run's `stretches`, its `spans` by task and its `code` by
 * routine; and a Packed for each other name.
 * @typedef {{kind: string, stretches: number[][]} &
 *     Record<'spans' | 'code', Record<number, number[][]>> & Record<string, Packed>} PageData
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
 * A task or an instruction, as a lane draws it.
 * @typedef {object} Bar
 * @property {number | string} lane
 * @property {Row} label It has a `name` and a `colour`.
 * @property {number} start
 * @property {number} end
 * @property {number} front When it became its lane's oldest; before that, it overlaps another.
 * @property {boolean} [critical]
 * @property {boolean} [isWait]
 * @property {{share: number, colour: string}[]} [parts] They are drawn over its end.
 */

/**
 * @typedef {{key: number | string, name: string, top: number, height: number, bars: Bar[]}} Lane
 */

/**
 * @typedef {object} TaskFigures
 * @property {number} id
 * @property {number} lane Its core.
 * @property {number} site
 * @property {number} routine
 * @property {number} waitCycles From ready to started.
 * @property {number} releaser The task that it waited for last, or its own id.
 * @property {number} instructions
 * @property {number} readBytes
 * @property {number} hbmReadBytes
 * @typedef {Bar & TaskFigures} Task
 */

/**
 * An instruction, as one task executed it.
 * @typedef {object} SpanFigures
 * @property {Task} task
 * @property {number} index In its routine.
 * @property {string} text
 * @property {string} mnemonic
 * @property {string | null} line
 * @property {string} pipe
 * @property {Category} state Working, or what it waits for.
 * @property {(Category & {cycles: number})[]} stalls
 * @property {{share: number, colour: string}[]} parts
 * @property {Span} [setter] It set the flag that this waits for.
 * @property {{task: Task, index: number, core: string}} [raiser] The last cross_set that it needed.
 * @property {Span} [workBefore] The last that the task gave this pipe to do.
 * @typedef {Bar & SpanFigures} Span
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
 * @property {number} first It can show no cycle before this,
 * @property {number} last nor after this.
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
