-- The vendor's rules on cases worked by hand, for a chip of 24 cube cores and 48 vector cores.
local library = require "library_matmul"
local rows = require "library_rows"

--- The schedule of a 16-bit product, unless `p` says otherwise.
local function schedule(p)
  p.batch, p.bytes, p.cores = p.batch or 1, p.bytes or 2, p.cores or 24
  p.out_bytes, p.l2_bytes = math.max(p.bytes, 2), 192 << 20
  return library.schedule(p, true)
end

local function expect(actual, ...)
  local got, wanted = table.concat(actual, " "), table.concat({ ... }, " ")
  if got ~= wanted then
    error(("got %s, and wanted %s"):format(got, wanted), 2)
  end
end

local function block(p)
  local base = schedule(p).block
  return { base.m, base.n, base.k }
end

local function steps(p)
  local plan = schedule(p)
  return { plan.a_k, plan.b_k }
end

local checks = {}

function checks.blocks()
  expect(block { m = 4096, n = 4096, k = 4096 }, 128, 256, 64)
  -- Only m has a block of 256 for half the cores.
  expect(block { m = 8192, n = 1024, k = 1024, trans_b = true }, 256, 128, 64)
  -- Widths of 256, 128 and 512 leave 10, 5 and 20 cores for m. They load 288, 192 and 528.
  expect(block { m = 256, n = 512, k = 4096, cores = 20 }, 64, 128, 128)
  -- Rows of 384 bytes keep K short, and 1536 rows over 20 cores round up to 80.
  expect(block { m = 1536, n = 96, k = 4096, bytes = 4, cores = 20 }, 80, 96, 32)
  -- 16 + 176 in one round is less than 16 + 64 in three, or 16 + 128 in two.
  expect(block { m = 16, n = 4096, k = 4096, trans_b = true }, 16, 176, 64)
  -- 8 x 4 blocks would half fill their second round. Twelve rows of blocks fill it.
  expect(block { m = 1024, n = 1024, k = 1024 }, 96, 256, 64)
  expect(block { m = 1024, n = 1024, k = 1024, cores = 20 }, 128, 256, 64)
  -- One matrix would be spread in blocks of 16 rows. In a batch, 256 columns fill L0C.
  expect(block { batch = 48, m = 128, n = 512, k = 256 }, 128, 256, 64)
end

function checks.steps()
  -- 256 KiB hold twice 128 x 512 of A, or twice 256 x 256 of B.
  expect(steps { m = 4096, n = 4096, k = 4096 }, 512, 256)
  expect(steps { m = 4096, n = 4096, k = 4096, has_bias = true }, 256, 256)
  expect(steps { m = 4096, n = 4096, k = 3072 }, 256, 256)
  -- Five base blocks of B would fit twice, and four are whole 512 bytes.
  expect(steps { m = 16, n = 4096, k = 8192, trans_b = true }, 4096, 256)
  -- L1 is 256 bytes short, so 7 and 3 base blocks fit twice. B is cut to 2, and A to 3 times that.
  expect(steps { m = 4096, n = 4096, k = 4096, bytes = 1 }, 768, 256)
end

function checks.patches()
  expect(schedule { m = 2048, n = 2048, k = 2048 }.patch, 4, 6)
  -- 1024 x 4096 takes 16 + 64 + 8 MiB. At most 3 and 2 cores share a panel in it.
  expect(schedule { m = 8192, n = 8192, k = 8192 }.patch, 8, 16)
  -- A is under 15 MiB and stays whole. A third of the 128 columns of blocks would fit L2, but a
  -- patch has at most 625 blocks, so it takes a quarter.
  expect(schedule { m = 2048, n = 32768, k = 4096, bytes = 1 }.patch, 16, 32)
end

function checks.splits()
  -- 4 blocks leave most cores idle, and K has 384 for each.
  expect({ schedule { m = 256, n = 256, k = 9216 }.split.parts }, 24)
  assert(not schedule { m = 256, n = 256, k = 9216, trans_b = true }.split)
  assert(not schedule { m = 256, n = 256, k = 9088 }.split)
  -- 8 cores, 2 more for 2048 of K past 6144, and 1 + 2 for the fractals of m and n.
  expect({ schedule { m = 16, n = 32, k = 8192, bytes = 4 }.split.parts }, 13)
  -- Two columns of 12 cores keep regions within 3072.
  local plan = schedule { m = 6144, n = 6144, k = 32768 }.split
  expect({ plan.region.m, plan.region.n, plan.held.m, plan.held.k }, 512, 3072, 384, 384)
  -- Regions of 128 columns would be too narrow, so the cores share K instead.
  -- They hold B, and 70% of L2 has room for 4,608 rows each at 768 + 512 bytes a row.
  plan = schedule { m = 8192, n = 128, k = 32768 }.split
  expect({ plan.parts, plan.held.n, plan.region.m, plan.region.n }, 24, 384, 4096, 128)
end

function checks.full_loads()
  -- 192 blocks are 8 for each core, and one load of B serves them.
  local plan = schedule { m = 24576, n = 128, k = 256 }
  expect({ plan.block.m, plan.a_k, plan.b_k, plan.reuse }, 128, 256, 256, 8)
  expect(steps { m = 4, n = 64, k = 4096, bytes = 4, trans_b = true }, 4096, 256)
end

function checks.int8()
  local function decode(m, n)
    return block { m = m, n = n, k = 1024, bytes = 1, nz_b = true }
  end
  expect(decode(4, 3072), 16, 128, 256)
  expect(decode(4, 768), 16, 64, 512)
  expect(decode(4, 24576), 16, 256, 128)
  -- With more rows, 20 blocks of 256 replace 23 of 224.
  expect(decode(32, 5120), 32, 256, 128)
  expect({ schedule { m = 512, n = 8192, k = 2048, bytes = 1 }.order }, "columns")
  expect({ schedule { m = 4096, n = 4096, k = 2048, bytes = 1 }.order }, "rows")
end

function checks.rows(chip)
  -- 11 rows of 1024 fit, so a core's 100 go in 10 tiles.
  expect(rows.rms_norm(4800, 1024, "fp16", chip).tile, 10, 1024)
  local singly = rows.rms_norm(4800, 2048, "fp16", chip)
  expect({ singly.tile[1], singly.per_core, tostring(singly.scalar_reductions) }, 1, 100, "true")
  expect(rows.rms_norm(1, 30000, "fp16", chip).tile, 1, 10000)
  -- UB holds 9,808 elements, as 9 x 1024 in 534 tiles, or 19 x 512 in 506, or 38 x 256 in 508.
  expect(rows.swiglu(4800, 1024, "fp16", chip).tile, 19, 512)
  -- 31 rows of 512 fill UB, so 64 rows go to two cores, each in two tiles.
  local filled = rows.dynamic_quant(64, 512, chip)
  expect({ filled.tile[1], filled.per_core }, 16, 2)
  expect(rows.dynamic_quant(64, 511, chip).tile, 1, 511)
  -- 15 rows of 1024 fit at 12 bytes an element, so a core's 20 go in two tiles.
  expect(rows.softmax(960, 1024, "fp16", chip).tile, 10, 1024)
end

return kernel {
  params = { rules = "blocks" },
  build = function(p, chip)
    checks[p.rules](chip)
    assemble(full({ 8 }, 1), { 0 }, output("y", "fp32", { 8 }))
  end,
}
