// This pass finds races on a core's own buffers, and reads of bytes that the routine has not
// written there.
#include "isa/verify/verifier.h"

typedef struct {
    const RoutineProof *proof;
    History *histories[SPACE_COUNT];
    Encounters encounters;
} LocalSearch;

static size_t local_boxes(const Instr *instr, const Operand *operand, Box boxes[2])
{
    return space_is_local(operand->space) ? operand_boxes(instr, operand, boxes) : 0;
}

static void open_histories(LocalSearch *search)
{
    const Routine *routine = search->proof->routine;
    PitchVote votes[SPACE_COUNT] = {0};
    for (const Instr *instr = routine->instrs; instr != routine->instrs + routine->instr_count;
         instr++)
        for (size_t i = 0; i < OPERAND_COUNT; i++) {
            Box boxes[2];
            if (local_boxes(instr, instr_operand(instr, i), boxes))
                pitch_vote(&votes[instr_operand(instr, i)->space], boxes);
        }
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (space_is_local(space) && space_table[space].core_kind == routine->core_kind)
            search->histories[space] = history_new(&votes[space]);
}

// Returns where the operands of `instr` that touch a byte end.
static int64_t reach_from(const Instr *instr, Space space, int64_t offset_bytes)
{
    const Box byte = {.offset_bytes = offset_bytes, .run_bytes = 1};
    int64_t end_bytes = offset_bytes + 1;
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        Box boxes[2];
        const Operand *operand = instr_operand(instr, i);
        const size_t count = operand->space == space ? operand_boxes(instr, operand, boxes) : 0;
        for (size_t b = 0; b < count; b++)
            if (boxes_overlap(&boxes[b], &byte))
                end_bytes = max_i64(end_bytes, box_end_bytes(&boxes[b]));
    }
    return end_bytes;
}

static bool check_clash(const RoutineProof *proof, Space space, const Box *box, TaskAccess later,
                        const Clash *clash)
{
    const Routine *routine = proof->routine;
    const uint32_t earlier = clash->earlier.instr;
    if (earlier == later.instr || proof_orders(proof, clash->earlier, later) ||
        instr_chains_after(&routine->instrs[later.instr], &routine->instrs[earlier],
                           proof->program->chip.cube.chaining_fractals))
        return true;
    const int64_t end_bytes = min_i64(
        box_end_bytes(box), reach_from(&routine->instrs[earlier], space, clash->offset_bytes));
    return report_instr_race(proof, clash->earlier, later,
                             local_bytes_text(routine, space, clash->offset_bytes, end_bytes).text);
}

static bool report_unwritten(const RoutineProof *proof, const Instr *instr, const Operand *operand,
                             const Box *box, int64_t offset_bytes)
{
    const ShortText bytes =
        local_bytes_text(proof->routine, operand->space, box->offset_bytes, box_end_bytes(box));
    const char *advice = "every task starts with empty buffers";
    if (operand == &instr->dst)
        advice = instr->skip_negative ? "a skipped row keeps what it held, so fill the rows first"
                                      : "the first mmad into a tile must not accumulate";
    return instr_fault(proof, instr, FAULT_UNWRITTEN,
                       "%s spans %s, and byte %" PRId64 " has never been written; %s",
                       operand_title(instr, operand), bytes.text, offset_bytes, advice);
}

static bool check_operand(LocalSearch *search, uint32_t index, const Operand *operand)
{
    const Instr *instr = &search->proof->routine->instrs[index];
    Box boxes[2];
    const size_t box_count = local_boxes(instr, operand, boxes);
    if (box_count == 0)
        return true;
    const TaskAccess access = operand_access(instr, index, operand);
    Encounters *met = &search->encounters;
    for (const Box *box = boxes; box != boxes + box_count; box++) {
        history_access(search->histories[operand->space], box, access, true, met);
        if (met->met_unwritten && (access.kind == ACCESS_READ || instr_keeps_dst(instr)))
            return report_unwritten(search->proof, instr, operand, box,
                                    met->unwritten_offset_bytes);
        VEC_EACH (clash, &met->clashes)
            if (!check_clash(search->proof, operand->space, box, access, clash))
                return false;
    }
    return true;
}

bool verify_local_accesses(const RoutineProof *proof)
{
    const Routine *routine = proof->routine;
    LocalSearch search = {.proof = proof};
    open_histories(&search);
    bool ok = true;
    for (uint32_t step = 0; ok && step < routine->instr_count; step++) {
        const uint32_t index = proof->order[step];
        for (size_t i = 0; ok && i < OPERAND_COUNT; i++)
            ok = check_operand(&search, index, instr_operand(&routine->instrs[index], i));
    }
    for (Space space = 0; space < SPACE_COUNT; space++)
        history_free(search.histories[space]);
    VEC_FREE(&search.encounters.clashes);
    return ok;
}
