#include "isa/verify/chip_rules.h"

#include "isa/verify/verifier.h"

#define FAULT_NOT_ON_CHIP "not on the chip"

// The cube ----------------------------------------------------------------------------------------

static bool has_packed_strips(const Instr *mmad, const Operand *matrix)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(mmad, matrix, extent);
    return extent[DIM_COL] * dtype_bytes(matrix->dtype) <= matrix->stride_bytes[DIM_ROW] ||
           matrix->stride_bytes[DIM_COL] == operand_packed_stride(matrix, extent, DIM_COL);
}

static bool multiplies_strided(const InstrOnCore *at)
{
    const Instr *mmad = at->instr;
    return mmad->op == OP_MMAD &&
           !(has_packed_strips(mmad, &mmad->dst) && has_packed_strips(mmad, &mmad->src[0]) &&
             has_packed_strips(mmad, &mmad->src[1]));
}

static bool accumulates_within_a_fractal(const InstrOnCore *at)
{
    const int64_t fractal_bytes = FRACTAL_ROWS * space_table[SPACE_L0C].nz_row_bytes;
    return at->instr->op == OP_MMAD && at->instr->dst.address % fractal_bytes != 0;
}

static bool multiplies_one_row(const InstrOnCore *at)
{
    return at->instr->op == OP_MMAD && at->instr->extent[DIM_M] == 1 && !at->instr->padded;
}

// Moves -------------------------------------------------------------------------------------------

static bool moves_between(const Instr *instr, Space from, Space to)
{
    return instr->op == OP_MOVE && instr->src[0].space == from && instr->dst.space == to;
}

int64_t chip_scale_entries(const Chip *chip)
{
    return chip->buffer_bytes[SPACE_SCALE] / SCALE_ENTRY_BYTES;
}

// An operand addresses the table as if its entries were plain fp32.
static bool overfills_scale_table(const InstrOnCore *at)
{
    const Instr *move = at->instr;
    if (!moves_between(move, SPACE_L1, SPACE_SCALE))
        return false;
    int64_t end_bytes = move->dst.address + dtype_bytes(move->dst.dtype);
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        end_bytes += (move->extent[dim] - 1) * move->dst.stride_bytes[dim];
    return end_bytes > chip_scale_entries(at->chip) * dtype_bytes(DTYPE_FP32);
}

static bool keeps_sums_in_l1(const InstrOnCore *at)
{
    return moves_between(at->instr, SPACE_L0C, SPACE_L1) && dtype_bytes(at->instr->dst.dtype) == 4;
}

static bool converts_out_of_l1(const InstrOnCore *at)
{
    return moves_between(at->instr, SPACE_L1, SPACE_GM) && move_reorder(at->instr) == NZ_TO_ND;
}

static bool stores_part_of_a_block(const InstrOnCore *at)
{
    const Instr *move = at->instr;
    if (!moves_between(move, SPACE_L1, SPACE_GM))
        return false;
    return move->extent[DIM_COL] * dtype_bytes(move->dst.dtype) % BLOCK_BYTES != 0 ||
           (move->extent[DIM_ROW] > 1 && move->dst.stride_bytes[DIM_ROW] % BLOCK_BYTES != 0);
}

bool move_exceeds_nz_pitch(const Instr *move)
{
    const Operand *from = &move->src[0];
    return moves_between(move, SPACE_GM, SPACE_L1) && move_reorder(move) == ND_TO_NZ &&
           move->extent[DIM_ROW] > 1 &&
           from->stride_bytes[DIM_ROW] > MAX_ND_TO_NZ_PITCH_ELEMENTS * dtype_bytes(from->dtype);
}

static bool converts_distant_rows(const InstrOnCore *at)
{
    return move_exceeds_nz_pitch(at->instr);
}

// Flags -------------------------------------------------------------------------------------------

static EnumSet pipes_joined(const Instr *instr)
{
    const bool is_flag = opcode_table[instr->op].form == OPERANDS_FLAG;
    return is_flag ? SET_OF(instr->pipe) | SET_OF(instr->to_pipe) : 0;
}

static bool joins_m_and_mte3(const InstrOnCore *at)
{
    return pipes_joined(at->instr) == (SET_OF(PIPE_M) | SET_OF(PIPE_MTE3));
}

static bool joins_scalar_unit_of_cube(const InstrOnCore *at)
{
    return at->core_kind == CORE_CUBE && set_has(pipes_joined(at->instr), PIPE_S);
}

// The compiler cannot order a routine with fewer than two.
int64_t chip_free_flag_ids(const Chip *chip)
{
    return max_i64(2, chip->flag_ids - chip->reserved_flag_ids);
}

static bool takes_reserved_flag(const InstrOnCore *at)
{
    return pipes_joined(at->instr) && at->instr->id >= chip_free_flag_ids(at->chip);
}

// The vector unit ---------------------------------------------------------------------------------

static bool reads_int32(const Instr *instr)
{
    return instr->src[0].dtype == DTYPE_INT32;
}

static bool takes_integer_magnitude(const InstrOnCore *at)
{
    return at->instr->op == OP_VABS && reads_int32(at->instr);
}

static bool orders_integers(const InstrOnCore *at)
{
    const Instr *instr = at->instr;
    return opcode_table[instr->op].form == OPERANDS_COMPARE && instr->op != OP_VEQ &&
           reads_int32(instr);
}

// vprod stands for a sequence of vmul already, and is charged as one.
static bool reduces_integers(const InstrOnCore *at)
{
    const Instr *instr = at->instr;
    return opcode_reduces(instr->op) && instr->op != OP_VPROD && reads_int32(instr);
}

static bool fills_odd_width(const InstrOnCore *at)
{
    return at->instr->op == OP_VFILL && !dtype_fills_a_lane(at->instr->dst.dtype);
}

static bool gathers_odd_width(const InstrOnCore *at)
{
    return at->instr->op == OP_VGATHER && !dtype_fills_a_lane(at->instr->dst.dtype);
}

static bool selects_odd_width(const InstrOnCore *at)
{
    return at->instr->op == OP_VSELECT && !dtype_fills_a_lane(at->instr->dst.dtype);
}

// vselect's condition stands for a mask of bits, and a gather has its own rule.
bool source_repeats_odd_width(const Instr *instr, size_t index)
{
    const Operand *source = &instr->src[index];
    return source->space == SPACE_UB && !dtype_fills_a_lane(source->dtype) &&
           instr->extent[DIM_COL] > 1 && source->stride_bytes[DIM_COL] == 0 &&
           opcode_table[instr->op].pipe == PIPE_V && instr->op != OP_VSELECT &&
           instr->op != OP_VGATHER;
}

static bool broadcasts_odd_width(const InstrOnCore *at)
{
    return source_repeats_odd_width(at->instr, 0) || source_repeats_odd_width(at->instr, 1);
}

static bool transposes_long_elements(const InstrOnCore *at)
{
    return at->instr->op == OP_VTRANSPOSE && dtype_bytes(at->instr->dst.dtype) == 8;
}

static bool counts_in_other_dtype(const InstrOnCore *at)
{
    return at->instr->op == OP_VIOTA && !set_has(IOTA_DTYPES, at->instr->dst.dtype);
}

// The table ---------------------------------------------------------------------------------------

const ChipRule chip_rules[] = {
    {"`mmad` has no strides, so its matrices are packed",
     "give each its own buffer, with the default `strip`", "Mmad", multiplies_strided},
    {"`mmad` writes L0C from the start of a fractal", "put `dst` at a multiple of 1024 bytes",
     "Mmad", accumulates_within_a_fractal},
    {"with m = 1, `mmad` reads `a` as a plain row, and not in NZ order",
     "add the switch `padded`, which stands for m = 16", "Mmad, GEMV", multiplies_one_row},
    {"a FixPipe scale takes 8 bytes, so `scale` holds half as many as its size suggests",
     "keep to its first half, 256 columns on the A2, and store so many at a time",
     "DataCopy (L1 to Fixpipe Buffer)", overfills_scale_table},
    {"a move from L0C to L1 cannot keep fp32 or int32", "narrow the sums, or pass them through GM",
     "Fixpipe (L0C to L1)", keeps_sums_in_l1},
    {"a move from L1 to GM cannot turn NZ into ND", "move each strip as an ND matrix of its own",
     "DataCopy (L1 to GM)", converts_out_of_l1},
    {"a move from L1 to GM has rows and row strides of whole 32-byte blocks",
     "pad the rows, or store them from L0C or UB", "DataCopy (L1 to GM)", stores_part_of_a_block},
    {"a move from ND to NZ has a row pitch of at most 65,535 elements",
     "move one row at a time, or keep the tensor in NZ order", "DataCopy (GM to L1, ND2NZ)",
     converts_distant_rows},
    {"there is no flag between M and MTE3", "chain two flags through MTE1",
     "Overview of synchronisation within a core", joins_m_and_mte3},
    {"a cube core has no flag to or from S", "use `barrier ALL`",
     "Overview of synchronisation within a core", joins_scalar_unit_of_cube},
    {"the last `sync.reserved_flag_ids` flag ids, 6 and 7 on the A2, are reserved",
     "use a lower id", "SetFlag/WaitFlag", takes_reserved_flag},
    {"there is no `vabs` of int32", "take the `vmax` of x and x times -1", "Abs",
     takes_integer_magnitude},
    {"int32 is compared only by `veq`",
     "a <= b is the `veq` of a and `vmin` of a and b, and a > b is its negation", "Compare",
     orders_integers},
    {"there is no reduction of int32", "fold each row in halves with `vadd`, `vmax` or `vmin`",
     "ReduceRepeat, ReduceDataBlock", reduces_integers},
    {"`vfill` writes only elements of 2 or 4 bytes",
     "fill pairs of bytes as int16, and the halves of 8 bytes as int32", "Duplicate",
     fills_odd_width},
    {"`vgather` moves only elements of 2 or 4 bytes",
     "cast bytes to fp16 and back, gather the halves of 8 bytes as int32, or use `scopy`", "Gather",
     gathers_odd_width},
    {"`vselect` chooses only among elements of 2 or 4 bytes",
     "cast bytes to fp16 and back, and select the halves of 8 bytes as int32", "Select",
     selects_odd_width},
    {"only elements of 2 or 4 bytes can be repeated along a row",
     "cast bytes to fp16 first, and gather the halves of 8 bytes as int32", "Brcb",
     broadcasts_odd_width},
    {"`vtranspose` takes no elements of 8 bytes", "gather their halves as int32", "TransDataTo5HD",
     transposes_long_elements},
    {"`viota` counts only in int16, int32, fp16 or fp32", "count in int32, and `vcast`",
     "CreateVecIndex", counts_in_other_dtype},
};

const size_t chip_rule_count = COUNT_OF(chip_rules);

// The check ---------------------------------------------------------------------------------------

typedef struct {
    const ChipRule *rule;
    const Instr *first;
    int64_t count;
} Breach;

typedef VEC(Breach) Breaches;

static void count_breach(Breaches *breaches, const ChipRule *rule, const Instr *instr)
{
    VEC_EACH (breach, breaches) {
        if (breach->rule == rule) {
            breach->count++;
            return;
        }
    }
    VEC_PUSH(breaches, (Breach){rule, instr, 1});
}

// They come in the order of their first instructions.
static Breaches find_breaches(const Program *program)
{
    Breaches breaches = {0};
    VEC_EACH (routine, &program->routines) {
        for (uint32_t i = 0; i < routine->instr_count; i++) {
            const InstrOnCore at = {&program->chip, routine->core_kind, &routine->instrs[i]};
            for (const ChipRule *rule = chip_rules; rule < chip_rules + chip_rule_count; rule++)
                if (rule->is_broken_by(&at))
                    count_breach(&breaches, rule, at.instr);
        }
    }
    return breaches;
}

static void describe_breach(const Breach *breach, Text *out)
{
    text_printf(out, "%s", instr_title(breach->first).text);
    if (breach->count > 1)
        text_printf(out, " (the first of %" PRId64 " such instructions)", breach->count);
    text_printf(out, ": %s; %s", breach->rule->fact, breach->rule->legal_form);
}

bool program_check_chip_rules(const Program *program, bool is_strict, Diag *diag)
{
    Breaches breaches = find_breaches(program);
    VEC_EACH (breach, &breaches) {
        const Site site = program_site_at(program, breach->first->site);
        Text text = {0};
        describe_breach(breach, &text);
        if (is_strict && breach == breaches.items)
            diag_fault(diag, site, FAULT_NOT_ON_CHIP, "%s", text_string(&text));
        else
            diag_notice(diag, "%s: " FAULT_NOT_ON_CHIP ": %s", site_citation(site).text,
                        text_string(&text));
        VEC_FREE(&text);
    }
    const bool ok = !is_strict || breaches.count == 0;
    VEC_FREE(&breaches);
    return ok;
}
