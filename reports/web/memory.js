// Tensors, handoffs between tasks, and the cores' buffers.
import {keyed, legend, meter} from './bars.js';
import {maxOf, unpack} from './data.js';
import {card, svg} from './dom.js';
import {bytesText, factorText, percentText} from './format.js';
import {HUES} from './palette.js';
import {linearAxis, nameAxis, plotFrame, plotLine, plotText} from './plot.js';
import {numberColumn, sortableTable, textColumn} from './table.js';
import {withTip} from './tooltip.js';

/** @typedef {import('./types.js').Row} Row */
/** @typedef {import('./types.js').Run} Run */
/** @typedef {import('./table.js').Column} Column */

/** @param {string} title @param {string} key @returns {Column} */
function hitRateColumn(title, key) {
  return numberColumn(title, key, (rate) => meter(rate, percentText(rate), HUES.teal));
}

/** @param {Run} run */
export function tensorsCard(run) {
  const moved = (/** @type {Row} */ tensor) => tensor.read_bytes + tensor.write_bytes;
  const hbmBytes = (/** @type {Row} */ tensor) => tensor.hbm_read_bytes + tensor.hbm_write_bytes;
  const tensors = unpack(run.data.tensors).filter((tensor) => moved(tensor) + hbmBytes(tensor))
    .sort((a, b) => hbmBytes(b) - hbmBytes(a) || moved(b) - moved(a));
  const mostBytes = Math.max(1, maxOf(tensors, hbmBytes));
  return card('tensors', 'Cache affinity by tensor',
    'The most HBM traffic comes first. A handoff is a read of what another task wrote. ' +
    'Amplification is how many times an input’s bytes came from HBM.', [sortableTable([
      textColumn('Tensor', 'tensor'),
      {title: 'HBM traffic', value: hbmBytes, style: 'number',
        show: (bytes) => meter(bytes / mostBytes, bytesText(bytes), HUES.red)},
      {title: 'Role', value: ({role, cache}) => (cache === 'default' ? role : `${role}, ${cache}`)},
      {title: 'Type', value: (tensor) => `${tensor.dtype} ${tensor.shape}`},
      numberColumn('Read', 'read_bytes', bytesText),
      numberColumn('Written', 'write_bytes', bytesText),
      ...(run.totals.indexed_rows ? [numberColumn('By index', 'indexed_bytes', bytesText)] : []),
      numberColumn('From HBM', 'hbm_read_bytes', bytesText),
      numberColumn('Amplification', 'hbm_amplification', factorText),
      numberColumn('To HBM', 'hbm_write_bytes', bytesText),
      hitRateColumn('L2 hits', 'l2_hit_rate'),
      hitRateColumn('Handoff hits', 'handoff_hit_rate'),
    ], tensors, 12)]);
}

/** @param {Row[]} buckets @param {number} i */
function distanceText(buckets, i) {
  return buckets[i].below_bytes ? `< ${bytesText(buckets[i].below_bytes)}` : 'more';
}

/** @param {Run} run */
export function handoffsCard(run) {
  const buckets = unpack(run.data.handoffs);
  if (buckets.length === 0) return null;
  const mostBytes = maxOf(buckets, (bucket) => bucket.bytes);
  const [unit, unitBytes] = mostBytes < 2 ** 21 ? ['KiB', 2 ** 10] : ['MiB', 2 ** 20];
  const up = linearAxis(`${unit} handed over`, 0, mostBytes / unitBytes);
  const plot = plotFrame(nameAxis('L2 traffic between the write and the read',
    buckets.map((_, i) => distanceText(buckets, i))), up, 220);
  plot.layers.push(() => buckets.map(({bytes, hit_bytes: hitBytes}, i) => {
    /** @param {number} from @param {number} to @param {string} fill */
    const block = (from, to, fill) => svg('rect', {fill,
      x: plot.x(i - 0.36), width: plot.x(0.72) - plot.x(0),
      y: plot.y(to / unitBytes), height: plot.y(from / unitBytes) - plot.y(to / unitBytes)});
    const column = svg('g', {}, [block(0, hitBytes, HUES.teal), block(hitBytes, bytes, HUES.red)]);
    return withTip(column, () => ({title: distanceText(buckets, i), facts: [
      ['handed over', bytesText(bytes)],
      ['found in L2', percentText(hitBytes / bytes)],
    ]}));
  }));
  const l2At = Math.log2(run.totals.l2_bytes / buckets[0].below_bytes) + 0.5;
  if (l2At > 0 && l2At < buckets.length - 1) {
    plotLine(plot, [[l2At, 0], [l2At, up.high]]);
    const isLate = l2At > buckets.length / 2;
    plot.layers.push(() => [plotText(plot.x(l2At) + (isLate ? -6 : 6), plot.y(up.high) + 10,
      `L2 holds ${bytesText(run.totals.l2_bytes)}`, isLate ? 'end' : 'start', {class: 'name'})]);
  }
  return card('handoffs', 'Handoffs by distance',
    'The more that passes through L2 before a result is read, the likelier it has been evicted.', [
      plot.root,
      legend([keyed({name: 'found in L2', colour: HUES.teal}),
        keyed({name: 'read from HBM', colour: HUES.red})]),
    ]);
}

/** @param {Run} run @param {string} buffer @returns {Column} */
function bufferColumn(run, buffer) {
  const capacityBytes = 1024 * (run.chip.get(`buffers.${buffer}_kib`) || 0);
  return {
    title: `${buffer.toUpperCase()} of ${bytesText(capacityBytes)}`,
    value: (label) => label[`${buffer}_peak_bytes`] || null,
    show: (bytes) => meter(bytes / capacityBytes, bytesText(bytes)),
    style: 'number',
  };
}

/** @param {Run} run */
export function buffersCard(run) {
  return card('buffers', 'Buffer occupancy',
    'The most of each buffer that one of a label’s tasks uses, and the tiles that decide it.', [
      sortableTable([
        {...textColumn('Label', 'name'), show: (name, {colour}) => keyed({name, colour})},
        textColumn('Cube tile', 'cube_tile'),
        textColumn('Vector tile', 'vec_tile'),
        ...['l1', 'l0a', 'l0b', 'l0c', 'ub'].map((buffer) => bufferColumn(run, buffer)),
      ], run.labels),
    ]);
}
