#include "frontend/lower/routine/hazards.h"

#include "isa/analysis/box.h"

// An access this many back on its pipe is long over, so waiting for it is as good as searching on.
enum { SEARCH_DEPTH = 256 };

typedef struct {
    int64_t start, end;
    uint32_t instr;
    Box box;
} Access;

typedef VEC(Access) Accesses;

typedef struct {
    Accesses reads[SPACE_COUNT][PIPE_COUNT], writes[SPACE_COUNT][PIPE_COUNT];
} AccessLists;

// Raises `latest` to the last access in the list that overlaps `access`.
static void find_latest(const Accesses *list, const Access *access, uint32_t *latest)
{
    for (size_t i = list->count; i-- > 0 && list->items[i].instr > *latest;) {
        const Access *other = &list->items[i];
        const bool overlaps = other->start < access->end && access->start < other->end &&
                              boxes_overlap(&other->box, &access->box);
        if (other->instr != access->instr && (overlaps || list->count - i > SEARCH_DEPTH))
            *latest = other->instr;
    }
}

static void add_operand(AccessLists *earlier, const Instr *instr, int32_t index, uint32_t number,
                        Hazard *hazard)
{
    const Operand *operand = operand_of(instr, index);
    const Space space = operand->space;
    const Pipe own = operand_pipe(instr, operand);
    uint32_t *after = own == instr_pipe(instr) ? hazard->own.after : hazard->indices.after;
    Box boxes[2];
    const size_t count = operand_boxes(instr, operand, boxes);
    for (size_t i = 0; i < count; i++) {
        const Access access = {boxes[i].offset_bytes, box_end_bytes(&boxes[i]), number, boxes[i]};
        for (int32_t pipe = 0; pipe < PIPE_COUNT; pipe++) {
            // A spill slot is written once, so only its reloads wait.
            if (index > 0 || space != SPACE_GM)
                find_latest(&earlier->writes[space][pipe], &access, &after[pipe]);
            if (index == 0 && space != SPACE_GM)
                find_latest(&earlier->reads[space][pipe], &access,
                            pipe == PIPE_S ? &hazard->scalar_reader : &after[pipe]);
        }
        Accesses *list = &(index == 0 ? earlier->writes : earlier->reads)[space][own];
        VEC_PUSH(list, access);
    }
}

Hazard *find_hazards(const InstrVec *instrs, uint32_t spill_arg)
{
    Hazard *hazards = MEM_NEW(Hazard, instrs->count);
    AccessLists earlier = {0};
    for (uint32_t i = 0; i < instrs->count; i++) {
        const Instr *instr = &instrs->items[i];
        for (int32_t index = 0; index < OPERAND_COUNT; index++) {
            const Operand *operand = operand_of(instr, index);
            if (space_is_local(operand->space) ||
                (operand->space == SPACE_GM && operand->arg == spill_arg))
                add_operand(&earlier, instr, index, i + 1, &hazards[i]);
        }
    }
    for (int32_t space = 0; space < SPACE_COUNT; space++) {
        for (int32_t pipe = 0; pipe < PIPE_COUNT; pipe++) {
            VEC_FREE(&earlier.reads[space][pipe]);
            VEC_FREE(&earlier.writes[space][pipe]);
        }
    }
    return hazards;
}

void hoist_loads(InstrVec *instrs, uint32_t spill_arg)
{
    Hazard *hazards = find_hazards(instrs, spill_arg);
    // These list each load, and how many instructions stay before it.
    IndexVec loads = {0}, follows = {0};
    for (uint32_t i = 0; i < instrs->count; i++) {
        if (instr_pipe(&instrs->items[i]) != PIPE_MTE2)
            continue;
        int64_t earliest = follows.count ? VEC_LAST(&follows) : 0;
        if (loads.count >= LOADS_AHEAD)
            earliest = max_i64(earliest, loads.items[loads.count - LOADS_AHEAD]);
        for (int32_t pipe = 0; pipe < PIPE_COUNT; pipe++)
            if (pipe != PIPE_MTE2)
                earliest = max_i64(earliest, hazards[i].own.after[pipe]);
        earliest = max_i64(earliest, hazards[i].scalar_reader);
        // An indexed load holds the scalar unit, so what it overtook could not even be issued.
        if (instrs->items[i].op == OP_INDEXED_MOVE)
            earliest = i;
        VEC_PUSH(&loads, i);
        VEC_PUSH(&follows, (uint32_t)earliest);
    }

    InstrVec hoisted = {0};
    VEC_RESERVE(&hoisted, instrs->count);
    size_t next_load = 0;
    for (uint32_t i = 0; i < instrs->count; i++) {
        for (; next_load < loads.count && follows.items[next_load] <= i; next_load++)
            VEC_PUSH(&hoisted, instrs->items[loads.items[next_load]]);
        if (instr_pipe(&instrs->items[i]) != PIPE_MTE2)
            VEC_PUSH(&hoisted, instrs->items[i]);
    }
    VEC_FREE(instrs);
    *instrs = hoisted;
    VEC_FREE(&loads);
    VEC_FREE(&follows);
    free(hazards);
}
