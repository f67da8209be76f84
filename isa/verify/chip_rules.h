// The instruction set is a little wider than the chip's. These rules mark out what a verified
// program may hold and cubesim can run, but the Ascend C API reference rules out on the A2.
#pragma once

#include "isa/program.h"

typedef struct {
    const Chip *chip;
    CoreKind core_kind;
    const Instr *instr;
} InstrOnCore;

typedef struct {
    const char *fact;       // It says what the chip lacks, as a clause.
    const char *legal_form; // It says what to write instead, likewise.
    const char *source;     // It names the pages of the reference.
    bool (*is_broken_by)(const InstrOnCore *at);
} ChipRule;

extern const ChipRule chip_rules[];
extern const size_t chip_rule_count;

// Gives a notice for each rule that a verified program breaks, at its first such instruction. If
// `is_strict`, the first of those is a fault instead.
bool program_check_chip_rules(const Program *program, bool is_strict, Diag *diag);

// The facts below are those that the compiler needs in order to keep the rules.

// A conversion from ND to NZ states its source's row pitch in 16 bits.
enum { MAX_ND_TO_NZ_PITCH_ELEMENTS = 65535 };

// Tells whether this move converts rows that lie further apart than that.
bool move_exceeds_nz_pitch(const Instr *move);

// Vector instructions fill, gather, broadcast and select only elements of these two widths.
static inline bool dtype_fills_a_lane(DType dtype)
{
    return dtype_bytes(dtype) == 2 || dtype_bytes(dtype) == 4;
}

// Tells whether source `index` of a vector instruction repeats an element that fills no lane.
bool source_repeats_odd_width(const Instr *instr, size_t index);

// viota counts in these.
enum {
    IOTA_DTYPES =
        SET_OF(DTYPE_INT16) | SET_OF(DTYPE_FP16) | SET_OF(DTYPE_INT32) | SET_OF(DTYPE_FP32)
};

// Returns how many columns FixPipe's scale table serves at once.
int64_t chip_scale_entries(const Chip *chip);

// Returns how many flags of each pair of pipes a kernel may use, counting from id 0.
int64_t chip_free_flag_ids(const Chip *chip);
