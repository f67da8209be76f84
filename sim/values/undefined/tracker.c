#include "sim/values/undefined/tracker.h"

#include "sim/values/undefined/rules.h"

#include <stdatomic.h>

// These are the marks of one set of buffers.
typedef struct {
    const Task *task;
    Mark *local[SPACE_COUNT];
    bool is_marked[SPACE_COUNT]; // Otherwise that buffer's marks are all clear.
} CoreMarks;

// Marks in GM need no lock, since tasks touch them only where they touch the data.
struct Tracker {
    const Program *program;
    Origins origins;
    _Atomic(Mark *) *gm;       // Each tensor has an entry.
    atomic_bool *stored_marks; // Each site has an entry.
    atomic_bool lacked_room;
    int32_t core_count;
    CoreMarks *cores;
};

// Two threads may both find that a tensor has no marks yet. Then the first one's serve.
static Mark *open_tensor(Tracker *tracker, uint32_t tensor)
{
    Mark *known = tracker->gm[tensor];
    if (known)
        return known;
    Mark *fresh = calloc((size_t)tensor_bytes(&tracker->program->tensors.items[tensor].type), 1);
    if (!fresh) {
        tracker->lacked_room = true;
        return NULL;
    }
    if (atomic_compare_exchange_strong(&tracker->gm[tensor], &known, fresh))
        return fresh;
    free(fresh);
    return known;
}

Tracker *tracker_new(const Program *program, const uint32_t *order, const bool *needs_tensor,
                     int32_t core_count)
{
    Origins origins = origins_find(program, order);
    if (origins.list.count == 0) {
        origins_free(&origins);
        return NULL;
    }
    Tracker *tracker = MEM_NEW(Tracker, 1);
    *tracker = (Tracker){.program = program,
                         .origins = origins,
                         .gm = MEM_NEW(_Atomic(Mark *), program->tensors.count),
                         .stored_marks = MEM_NEW(atomic_bool, program->sites.count + 1),
                         .core_count = core_count,
                         .cores = MEM_NEW(CoreMarks, (size_t)core_count)};
    for (uint32_t i = 0; i < program->tensors.count; i++) {
        const bool starts_marked = origins.of_tensor[i] && (!needs_tensor || needs_tensor[i]);
        Mark *marks = starts_marked ? open_tensor(tracker, i) : NULL;
        if (marks)
            memset(marks, origins.of_tensor[i],
                   (size_t)tensor_bytes(&program->tensors.items[i].type));
    }
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    if (!tracker)
        return;
    for (size_t i = 0; i < tracker->program->tensors.count; i++)
        free(tracker->gm[i]);
    for (int32_t i = 0; i < tracker->core_count; i++)
        for (Space space = 0; space < SPACE_COUNT; space++)
            free(tracker->cores[i].local[space]);
    origins_free(&tracker->origins);
    free((void *)tracker->gm);
    free(tracker->stored_marks);
    free(tracker->cores);
    free(tracker);
}

void tracker_start_task(Tracker *tracker, int32_t core_index, const Task *task)
{
    CoreMarks *core = &tracker->cores[core_index];
    core->task = task;
    for (Space space = 0; space < SPACE_COUNT; space++) {
        if (core->is_marked[space])
            memset(core->local[space], 0, (size_t)tracker->program->chip.buffer_bytes[space]);
        core->is_marked[space] = false;
    }
}

// Returns the marks from which the operand's address counts, or NULL if they are all clear.
static Mark *marks_under(const Tracker *tracker, const CoreMarks *core, const Operand *operand)
{
    if (operand->space != SPACE_GM)
        return core->is_marked[operand->space] ? core->local[operand->space] : NULL;
    const Argument *arg = program_arg(tracker->program, core->task, operand->arg);
    Mark *marks = tracker->gm[arg->tensor];
    return marks ? marks + arg->offset_bytes : NULL;
}

// Does the same for a destination that is about to be marked. It returns NULL if there is no room.
static Mark *open_destination(Tracker *tracker, CoreMarks *core, const Instr *instr)
{
    const Space space = instr->dst.space;
    if (space == SPACE_GM) {
        open_tensor(tracker, program_arg(tracker->program, core->task, instr->dst.arg)->tensor);
        tracker->stored_marks[instr->site] = true;
    } else {
        if (!core->local[space])
            core->local[space] = MEM_NEW(Mark, (size_t)tracker->program->chip.buffer_bytes[space]);
        core->is_marked[space] = true;
    }
    return marks_under(tracker, core, &instr->dst);
}

static View view_of_marks(View data, Mark *marks, const Operand *operand)
{
    data.base = marks ? marks + operand->address : NULL;
    return data;
}

// The view has no base if the source has no marks.
static View source_marks(const Tracker *tracker, const CoreMarks *core, const BoundInstr *bound,
                         size_t source)
{
    const Operand *operand = &bound->instr->src[source];
    Mark *marks = marks_under(tracker, core, operand);
    const bool is_marked = marks && operand_has_marks(marks, bound->instr, operand);
    return view_of_marks(bound->src[source], is_marked ? marks : NULL, operand);
}

bool tracker_follow(Tracker *tracker, int32_t core_index, const BoundInstr *bound)
{
    CoreMarks *core = &tracker->cores[core_index];
    const Instr *instr = bound->instr;
    if (instr->op == OP_VUNDEF) {
        operand_set_marks(open_destination(tracker, core, instr), instr, &instr->dst,
                          tracker->origins.of_site[instr->site]);
        return true;
    }
    MarkedInstr marked = {.data = bound};
    bool meets_marks = false;
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        marked.src[i] = source_marks(tracker, core, bound, i);
        meets_marks |= marked.src[i].base != NULL;
    }
    Mark *marks = meets_marks ? open_destination(tracker, core, instr)
                              : marks_under(tracker, core, &instr->dst);
    if (!marks)
        return false;
    if (!meets_marks &&
        !(keeps_destination_marks(instr) && operand_has_marks(marks, instr, &instr->dst))) {
        operand_set_marks(marks, instr, &instr->dst, 0);
        return false;
    }
    marked.dst = view_of_marks(bound->dst, marks, &instr->dst);
    propagate_marks(&marked);
    return operand_has_marks(marks, instr, &instr->dst);
}

static Mark undefined_or_clear(const View *view, int64_t plane, int64_t row, int64_t col)
{
    const Mark mark = marks_joined(view_at(view, plane, row, col), view->element_bytes);
    return mark_is_undefined(mark) ? mark : 0;
}

Mark tracker_search_source(const Tracker *tracker, int32_t core_index, const BoundInstr *bound,
                           size_t source)
{
    const View view = source_marks(tracker, &tracker->cores[core_index], bound, source);
    int64_t extent[DIM_COUNT];
    instr_operand_extent(bound->instr, &bound->instr->src[source], extent);
    Mark found = 0;
    for (int64_t plane = 0; view.base && plane < extent[DIM_PLANE]; plane++)
        for (int64_t row = 0; row < extent[DIM_ROW]; row++)
            for (int64_t col = 0; !found && col < extent[DIM_COL]; col++)
                found = undefined_or_clear(&view, plane, row, col);
    return found;
}

Mark tracker_look_up(const Tracker *tracker, int32_t core_index, const BoundInstr *bound,
                     size_t source, int64_t plane, int64_t col)
{
    const Operand *operand = &bound->instr->src[source];
    const View view = view_of_marks(
        bound->src[source], marks_under(tracker, &tracker->cores[core_index], operand), operand);
    return view.base ? undefined_or_clear(&view, plane, 0, col) : 0;
}

bool tracker_check_complete(const Tracker *tracker, Diag *diag)
{
    return !tracker->lacked_room ||
           diag_invalid(diag, NO_SITE,
                        "the host has no room to follow undefined elements, which takes as much "
                        "memory again as the tensors that hold them; simulate a smaller case");
}

const Origins *tracker_origins(const Tracker *tracker)
{
    return &tracker->origins;
}

const Mark *tracker_tensor_marks(const Tracker *tracker, uint32_t tensor)
{
    return tracker->gm[tensor];
}

bool tracker_site_stored_marks(const Tracker *tracker, uint32_t site)
{
    return tracker->stored_marks[site];
}
