// No closure is built. The search walks back from the later task, nearest ancestors first and never
// past the earlier one, and the next question about that task takes it up where it stopped. Two
// shortcuts keep long chains and wide joins from being walked again and again:
// - a spanning forest of the dependencies, numbered so that descent within it is one comparison;
// - for each task a follower, known to start after its end, at which a search may stop.
#include "isa/verify/ancestry.h"

#include "base/heap.h"

// A mark holds the index of the later task, so that moving on to the next clears them all.
typedef struct {
    uint32_t position;              // It counts along the topological order.
    uint32_t tree_first, tree_size; // Its subtree takes these numbers, and it takes the first.
    uint32_t follower;              // It may be NO_INDEX.
    uint32_t reached;               // It is marked if it starts before the later task does.
    uint32_t ended;                 // It is marked if it also ends by then.
} TaskState;

struct Ancestry {
    const Program *program;
    const RoutineProof *proofs;
    TaskState *tasks;
    uint32_t later;
    Heap frontier;             // These are reached, and their dependencies are not yet followed.
    VEC(Dependency) signalled; // These signals are known to fire before the later task starts.
};

// Returns the last in the order among the tasks whose ends this one waits for, or NULL.
static TaskState *tree_parent(const Ancestry *ancestry, uint32_t index)
{
    const Task *task = &ancestry->program->tasks.items[index];
    TaskState *parent = NULL;
    for (uint32_t i = 0; i < task->dep_count; i++) {
        const Dependency *dep = program_dep(ancestry->program, task, i);
        TaskState *other = &ancestry->tasks[dep->task];
        if (!dep->signal && (!parent || other->position > parent->position))
            parent = other;
    }
    return parent;
}

// Backwards, each subtree takes the next place within its parent's; forwards, those places become
// absolute.
static void number_forest(Ancestry *ancestry, const uint32_t *order)
{
    const size_t count = ancestry->program->tasks.count;
    uint32_t roots_size = 0;
    for (size_t position = count; position-- > 0;) {
        TaskState *state = &ancestry->tasks[order[position]];
        TaskState *parent = tree_parent(ancestry, order[position]);
        uint32_t *taken = parent ? &parent->tree_size : &roots_size;
        state->tree_first = *taken;
        *taken += state->tree_size;
    }
    for (size_t position = 0; position < count; position++) {
        const TaskState *parent = tree_parent(ancestry, order[position]);
        ancestry->tasks[order[position]].tree_first += parent ? parent->tree_first : 0;
    }
}

static void choose_first_followers(Ancestry *ancestry)
{
    const Program *program = ancestry->program;
    for (uint32_t index = 0; index < program->tasks.count; index++) {
        const Task *task = &program->tasks.items[index];
        for (uint32_t i = 0; i < task->dep_count; i++) {
            const Dependency *dep = program_dep(program, task, i);
            if (!dep->signal && ancestry->tasks[dep->task].follower == NO_INDEX)
                ancestry->tasks[dep->task].follower = index;
        }
    }
}

Ancestry *ancestry_new(const Program *program, const RoutineProof *proofs, const uint32_t *order)
{
    Ancestry *ancestry = MEM_NEW(Ancestry, 1);
    *ancestry = (Ancestry){.program = program,
                           .proofs = proofs,
                           .tasks = MEM_NEW(TaskState, program->tasks.count),
                           .later = NO_INDEX};
    for (uint32_t position = 0; position < program->tasks.count; position++)
        ancestry->tasks[order[position]] = (TaskState){.position = position,
                                                       .tree_size = 1,
                                                       .follower = NO_INDEX,
                                                       .reached = NO_INDEX,
                                                       .ended = NO_INDEX};
    number_forest(ancestry, order);
    choose_first_followers(ancestry);
    return ancestry;
}

void ancestry_free(Ancestry *ancestry)
{
    free(ancestry->tasks);
    VEC_FREE(&ancestry->frontier);
    VEC_FREE(&ancestry->signalled);
    free(ancestry);
}

static void follow_dependencies(Ancestry *ancestry, uint32_t index)
{
    const Task *task = &ancestry->program->tasks.items[index];
    for (uint32_t i = 0; i < task->dep_count; i++) {
        const Dependency *dep = program_dep(ancestry->program, task, i);
        TaskState *state = &ancestry->tasks[dep->task];
        if (dep->signal)
            VEC_PUSH(&ancestry->signalled, *dep);
        else
            state->ended = ancestry->later;
        if (state->reached != ancestry->later) {
            state->reached = ancestry->later;
            heap_push(&ancestry->frontier, -(int64_t)state->position, dep->task);
        }
    }
}

static bool subtree_holds(const TaskState *root, const TaskState *task)
{
    return task->tree_first - root->tree_first < root->tree_size;
}

// `ancestor` is the later task, or one that starts before it and lies after the earlier one.
static bool is_known_to_end_first(const Ancestry *ancestry, const TaskState *earlier,
                                  uint32_t ancestor)
{
    if (earlier->ended == ancestry->later || subtree_holds(earlier, &ancestry->tasks[ancestor]))
        return true;
    if (earlier->follower == NO_INDEX)
        return false;
    const TaskState *follower = &ancestry->tasks[earlier->follower];
    return follower->reached == ancestry->later ||
           subtree_holds(follower, &ancestry->tasks[ancestor]);
}

static bool is_released_by(const Ancestry *ancestry, TaskAccess access, const Dependency *dep)
{
    const RoutineProof *proof =
        &ancestry->proofs[ancestry->program->tasks.items[dep->task].routine];
    return dep->task == access.task &&
           proof_orders(proof, access, ordering_access(proof, proof->signals[dep->signal - 1]));
}

bool ancestry_orders(Ancestry *ancestry, TaskAccess earlier, uint32_t later)
{
    Heap *frontier = &ancestry->frontier;
    if (ancestry->later != later) {
        ancestry->later = later;
        frontier->count = ancestry->signalled.count = 0;
        follow_dependencies(ancestry, later);
    }
    TaskState *state = &ancestry->tasks[earlier.task];
    size_t signals_tried = 0;
    for (uint32_t ancestor = later; !is_known_to_end_first(ancestry, state, ancestor);) {
        while (state->reached == later && signals_tried < ancestry->signalled.count)
            if (is_released_by(ancestry, earlier, &ancestry->signalled.items[signals_tried++]))
                return true;
        if (!frontier->count || -frontier->items[0].key <= state->position)
            return false;
        ancestor = heap_pop(frontier).index;
        follow_dependencies(ancestry, ancestor);
    }
    state->ended = state->follower = later;
    return true;
}

uint32_t ancestry_signal_of(const Ancestry *ancestry, uint32_t task)
{
    VEC_EACH (dep, &ancestry->signalled)
        if (dep->task == task)
            return dep->signal;
    return 0;
}
