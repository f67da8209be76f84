#include "isa/analysis/footprint.h"

#include "isa/analysis/order.h"
#include "isa/analysis/order_fused.h"

static int compare_places(const void *left, const void *right)
{
    const ArgAccess *a = left, *b = right;
    if (a->arg != b->arg)
        return compare_i64(a->arg, b->arg);
    if (a->box.offset_bytes != b->box.offset_bytes)
        return compare_i64(a->box.offset_bytes, b->box.offset_bytes);
    return compare_i64(a->access.instr, b->access.instr);
}

// Grows `box` to hold `next`, which starts no earlier, if their union is a box.
static bool box_absorb(Box *box, const Box *next)
{
    if (box->dims != next->dims)
        return false;
    for (int32_t d = 0; d < box->dims; d++)
        if (box->stride_bytes[d] != next->stride_bytes[d] ||
            (d > 0 && box->count[d] != next->count[d]))
            return false;
    const int64_t gap_bytes = next->offset_bytes - box->offset_bytes;
    if (box->count[0] == next->count[0] && gap_bytes <= box->run_bytes)
        box->run_bytes = max_i64(box->run_bytes, gap_bytes + next->run_bytes);
    else if (box->dims > 0 && box->run_bytes == next->run_bytes &&
             gap_bytes == box->count[0] * box->stride_bytes[0])
        box->count[0] += next->count[0];
    else
        return false;
    box_normalise(box);
    return true;
}

// One pass joins the tiles of a row, the next those rows, and so on.
static void join_reads(ArgAccesses *reads)
{
    VEC_SORT(reads, compare_places);
    for (int32_t pass = 0; pass < BOX_DIMS && reads->count > 1; pass++) {
        ArgAccess *kept = reads->items;
        for (const ArgAccess *next = kept + 1; next != reads->items + reads->count; next++) {
            if (next->arg == kept->arg && box_absorb(&kept->box, &next->box))
                kept->access =
                    next->access.instr > kept->access.instr ? next->access : kept->access;
            else
                *++kept = *next;
        }
        reads->count = (size_t)(kept - reads->items) + 1;
    }
}

static void add_accesses(Footprint *footprint, const Routine *routine, uint32_t index)
{
    const Instr *instr = &routine->instrs[index];
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = instr_operand(instr, i);
        if (operand->space != SPACE_GM)
            continue;
        const TaskAccess access = operand_access(instr, index, operand);
        footprint->writes[operand->arg] |= access.kind != ACCESS_READ;
        Box boxes[2];
        const size_t box_count = operand_boxes(instr, operand, boxes);
        for (size_t box = 0; box < box_count; box++)
            VEC_PUSH(&footprint->all, (ArgAccess){operand->arg, access, boxes[box]});
    }
}

Footprint routine_footprint(const Routine *routine)
{
    Footprint footprint = {.writes = MEM_NEW(bool, routine->arg_count)};
    uint32_t *order = routine_run_order(routine);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        add_accesses(&footprint, routine, order ? order[i] : i);
    free(order);

    VEC_EACH (access, &footprint.all)
        if (!footprint.writes[access->arg])
            VEC_PUSH(&footprint.brief, *access);
    join_reads(&footprint.brief);
    VEC_EACH (access, &footprint.all)
        if (footprint.writes[access->arg])
            VEC_PUSH(&footprint.brief, *access);
    return footprint;
}

void footprint_free(Footprint *footprint)
{
    VEC_FREE(&footprint->all);
    VEC_FREE(&footprint->brief);
    free(footprint->writes);
}

ArgAccesses fused_accesses(const Program *program, const FusedTask *fused,
                           const Footprint *footprints)
{
    ArgAccesses accesses = {0};
    PartSteps steps = fused_run_order(program, fused);
    size_t *taken = MEM_NEW(size_t, fused->part_count);
    VEC_EACH (step, &steps) {
        const uint32_t task = fused->first_task + step->part;
        const ArgAccesses *own = &footprints[program->tasks.items[task].routine].all;
        for (size_t *next = &taken[step->part];
             *next < own->count && own->items[*next].access.instr == step->instr; ++*next) {
            VEC_PUSH(&accesses, own->items[*next]);
            VEC_LAST(&accesses).access.task = task;
        }
    }
    free(taken);
    VEC_FREE(&steps);
    return accesses;
}
