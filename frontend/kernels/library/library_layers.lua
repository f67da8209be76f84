-- The tiles of the vendor's fused vector operators, as plans for library_rows.apply. The manual's page
-- on the vendor's library cites the rules.
local ops = require "ops"
local library_rows = require "library_rows"

local ceil_div, round_up = ops.ceil_div, ops.round_up

local library = {}

local UB_BYTES = library_rows.UB_BYTES

--- Gives each core an equal run of rows, in bands of at most `most`.
---@param rows integer
---@param cols integer
---@param most integer
---@param chip table
---@return RowPlan
local function in_bands(rows, cols, most, chip)
  local share = ceil_div(rows, chip.cores.vector)
  local bands = ceil_div(share, math.max(most, 1))
  return { tile = { ceil_div(share, bands), cols }, per_core = bands }
end

--- Takes the rows singly, in equal parts of at most `longest`. The scalar unit waits for each reduction.
---@param rows integer
---@param cols integer
---@param longest integer
---@param chip table
---@return RowPlan
local function by_row(rows, cols, longest, chip)
  local parts = ceil_div(cols, longest)
  return {
    tile = { 1, round_up(ceil_div(cols, parts), 16) }, scalar_reductions = true,
    per_core = parts == 1 and ceil_div(rows, chip.cores.vector) or nil,
  }
end

--- AddRmsNorm takes several rows at a time if they are short, or are whole blocks of fp16.
--- AddRmsNormDynamicQuant loads up to 16 together, but reduces and scales each alone.
---@param p { rows: integer, cols: integer, dtype: string, quant: boolean }
---@param chip table
---@return RowPlan
function library.add_rms_norm(p, chip)
  local is_fp32 = p.dtype == "fp32"
  local padded, longest = round_up(p.cols, is_fp32 and 8 or 16), is_fp32 and 10240 or 12288
  if not p.quant and p.rows > chip.cores.vector then
    if padded <= 2000 then
      return in_bands(p.rows, p.cols, (UB_BYTES - 1024) // (padded * (is_fp32 and 24 or 18) + 260), chip)
    end
    local together = (UB_BYTES - 1280 - 2 * padded) // (16 * padded + 64)
    if p.dtype == "fp16" and padded == p.cols and together > 0 then
      return in_bands(p.rows, p.cols, together, chip)
    end
  end
  return by_row(p.rows, p.cols, longest, chip)
end

--- MoeGatingTopKSoftmax holds six fp32 copies of a band, with each row padded to whole runs of a sort.
---@param p { tokens: integer, experts: integer, top_k: integer }
---@param chip table
---@return RowPlan? plan nil for the sizes that go to another variant
function library.moe_gating(p, chip)
  if p.experts >= 8 and (p.experts > 1024 or p.experts % 8 ~= 0 or p.top_k > 8) then
    return nil
  end
  return in_bands(p.tokens, p.experts, UB_BYTES // (24 * round_up(p.experts, 32) + 96), chip)
end

--- ApplyRotaryPosEmb takes bands of whole tokens, of which UB holds five fp32 copies.
---@param p table the parameters of rope
---@param chip table
---@return RowPlan? plan nil for the forms that go to another operator
function library.rope(p, chip)
  local most = UB_BYTES // ((20 * (p.q_heads + p.k_heads) + 16) * p.dim)
  if p.k_heads == 0 or p.mode ~= "half" or p.layout ~= "BSND" or most == 0 then
    return nil
  end
  local tokens = in_bands(p.batch * p.length, p.dim, most, chip).tile[1]
  local heads = math.max(p.q_heads, p.k_heads)
  return { tile = { math.max(tokens // p.length, 1), math.min(tokens, p.length), heads, p.dim } }
end

return library
