// The commands that pages offer: each is pasted into a shell, and must give the page's cycles.
'use strict';

const assert = require('assert').strict;
const fs = require('fs');
const path = require('path');
const {BANDS, MATMUL, assertNear, browser, column, cubesim, numbersIn, openReport, paste, scratch,
  storedRows, text, tipOf} = require('./reader.js');

const SMALL_MODEL = {model_type: 'qwen3', architectures: ['Qwen3ForCausalLM'], dtype: 'bfloat16',
  vocab_size: 32000, hidden_size: 1024, intermediate_size: 3072, num_hidden_layers: 28,
  num_attention_heads: 16, num_key_value_heads: 8, head_dim: 128};

function pastedRun(command) {
  return JSON.parse(paste(`${command} --json`));
}

/** Of the ranking's rows, in order. */
function rowCommands() {
  return browser.call(() => [...document.querySelectorAll('#ranked .copy')].map((b) => b.title));
}

module.exports = {
  async commands_of_a_sweep() {
    cubesim('sweep mla_decode --case tiny --chip 910B4 -D b=4 -D hbm.gb_per_s=400 ' +
      '--sched static,fifo --l2 cold,warm');
    await openReport('--sweep 1');
    const rows = storedRows('--sweep 1').sort((a, b) => a.cycles - b.cycles);
    const commands = await rowCommands();
    assert.equal(await text('#overview .typed'), commands[0]);
    assert.deepEqual(commands.map((command) => pastedRun(command).cycles),
      rows.map(({cycles}) => cycles));
  },

  async commands_of_a_run() {
    const file = 'it\'s $mine -D x.lua';
    fs.copyFileSync(BANDS, path.join(scratch, file));
    const given = [file, '-D', 'first=a \'b\'; "c" -D $d', '-D', 'rows=64', '--chip', '910B4'];
    const run = JSON.parse(cubesim('run --sched fifo --json', given));
    await openReport();
    assert.equal(pastedRun(await text('#command')).cycles, run.cycles);
    assert.equal(pastedRun(await text('#again .typed')).cycles, run.cycles);
    const advised = (await browser.texts('.findings .command .typed'))
      .find((command) => command.includes('sched=static'));
    assert.doesNotMatch(advised, /fifo/);
    assert.equal(pastedRun(advised).cycles,
      JSON.parse(cubesim('run --sched static --json', given)).cycles);
  },

  async commands_of_advice() {
    cubesim(`run ${MATMUL} -D cube_tile=32x32x32 --sched fifo --chip 910B4 --timing-only --advise`);
    await openReport();
    const promised = [...(await text('.findings')).matchAll(/Simulated: .*?, ([\d,]+) cycles/g)];
    assert(promised.length > 0);
    assert.deepEqual((await browser.texts('.findings .typed')).map((c) => pastedRun(c).cycles),
      promised.flatMap(([, cycles]) => numbersIn(cycles)));
  },

  async commands_of_a_stored_kernel() {
    fs.copyFileSync(BANDS, path.join(scratch, 'gone.lua'));
    cubesim('run gone.lua -D rows=64 --db other.db');
    fs.unlinkSync(path.join(scratch, 'gone.lua'));
    cubesim('sweep run:1 -D cores.vector=2,4 --db other.db');
    await openReport('--sweep 1 --db other.db');
    const cycles = storedRows('--sweep 1 --db other.db').map((row) => row.cycles);
    assert.equal(pastedRun(await text('#overview .typed')).cycles, Math.min(...cycles));
  },

  async different_problems() {
    cubesim(`sweep ${MATMUL} -D m=128,1024 -D cube_tile=64x64x64,128x64x128,128x128x128`);
    await openReport('--sweep 1');
    assert.doesNotMatch(await text('main'), /fastest/i);
    assert.deepEqual(await (await column('#ranked', 'Rank')).numbers(), [1, 2, 3, 1, 2, 3]);
    assert.deepEqual(await (await column('#problems', 'm')).numbers(), [128, 1024]);
    assert.equal((await browser.texts('#heat-map .best')).length, 2);
    const rows = storedRows('--sweep 1');
    assert.deepEqual((await browser.texts('#problems .typed')).map((c) => pastedRun(c).cycles),
      [128, 1024].map((m) => Math.min(...rows.filter((r) => r.m === m).map((r) => r.cycles))));
  },

  async problems_without_rivals() {
    cubesim('sweep softmax -D rows=8,64,512 -D cols=64,256');
    await openReport('--sweep 1');
    assert.doesNotMatch(await text('main'), /fastest|best|Rank|Gap/);
    assert.deepEqual(await browser.texts('#heat-map .best'), []);
    assert.equal((await rowCommands()).length, 6);
  },

  async problems_of_one_shape() {
    const count = async (sweep, id) => {
      cubesim(`sweep ${sweep}`);
      await openReport(`--sweep ${id}`);
      return text('.figures div');
    };
    fs.writeFileSync(path.join(scratch, 'small.json'), JSON.stringify(SMALL_MODEL));
    assert.match(await count('small.json -D context=500,510', 1), /^Problems2each/);
    const attention = 'attention -D q_len=128 -D kv_len=256 -D tiling=auto,library';
    assert.match(await count(attention, 2), /^Fastest/);
    assert.match(await count(`${attention} -D causal=true,false`, 3), /^Problems2each/);
  },

  async model() {
    fs.writeFileSync(path.join(scratch, 'small.json'), JSON.stringify(SMALL_MODEL));
    const run = JSON.parse(cubesim('run small.json -D batch=4 -D context=512 -D tp=2 ' +
      '--chip 910B4 --timing-only --json'));
    await openReport();
    const figures = (await browser.texts('.figures dd')).map((figure) => numbersIn(figure)[0]);
    assertNear(figures[0], run.time_us, 0.01);
    assertNear(figures[1], 4e6 / run.time_us, 0.5);
    const times = await (await column('#operators', 'Time')).numbers();
    assertNear(times.reduce((sum, us) => sum + us), run.time_us, 0.005 * times.length);
    assert.match(await text('#operators'), /of 28 layers were simulated/);
    assert.equal(pastedRun(await text('#again .typed')).cycles, run.cycles);
    const tip = await tipOf('#roofline .of-dot');
    assert(tip.startsWith('attention'));
    assertNear(numbersIn(tip.split('running for')[1])[0], times[0], 0.01);

    // Alone, an operator finds L2 cold. So does the head in the step, whose weights are most of it.
    const names = await (await column('#operators', 'Operator')).texts();
    const commands = await (await column('#operators', 'To run it alone')).texts();
    const head = names.indexOf('lm_head');
    const alone = pastedRun(commands[head].replace(/Copy$/, ''));
    assert.equal(alone.chip, '910B4');
    assertNear(alone.time_us, times[head], 0.05 * times[head]);
  },
};
