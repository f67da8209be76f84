// The compiler gives the scalar unit the flags that it needs, and no others.
#include "isa/analysis/order.h"
#include "isa/verify/verify.h"
#include "tests/frontend/lower/compiled.h"

#include <criterion/criterion.h>

TestSuite(scalar_flags, .init = scratch_enter, .fini = scratch_leave);

// Tells whether the program verifies without one wait_flag and the set_flag that it pairs with.
static bool verifies_without(const Program *program, size_t routine_index, uint32_t wait)
{
    Program copy = *program;
    Routine *routines = MEM_NEW(Routine, program->routines.count);
    copy.routines.items =
        memcpy(routines, program->routines.items, program->routines.count * sizeof *routines);
    Routine *routine = &routines[routine_index];
    uint32_t set = wait;
    while (routine->instrs[set].op != OP_SET_FLAG ||
           instr_flag(&routine->instrs[set]) != instr_flag(&routine->instrs[wait]))
        set--;
    VEC(Instr) kept = {0};
    for (uint32_t i = 0; i < routine->instr_count; i++)
        if (i != set && i != wait)
            VEC_PUSH(&kept, routine->instrs[i]);
    routine->instrs = kept.items;
    routine->instr_count -= 2;
    const bool verifies = program_verify(&copy, &(Diag){0});
    VEC_FREE(&kept);
    free(routines);
    return verifies;
}

// Returns how many pairs it tried.
static int expect_every_pair_is_needed(const char *body)
{
    const Program *program = run_program(compiled(body, ""));
    int tried = 0;
    VEC_EACH (routine, &program->routines) {
        for (uint32_t i = 0; i < routine->instr_count; i++) {
            const Instr *wait = &routine->instrs[i];
            if (wait->op != OP_WAIT_FLAG)
                continue;
            cr_expect_not(verifies_without(program, (size_t)(routine - program->routines.items), i),
                          "instruction %u of %s is not needed", i, routine->name);
            tried += wait->pipe == PIPE_S || wait->to_pipe == PIPE_S;
        }
    }
    return tried;
}

#define TENSORS                                                                  \
    "local x, y = input('x', 'fp32', {16, 64}), inout('y', 'fp32', {100, 64})\n" \
    "local i = input('i', 'int32', {16}, {init = function(i) return 5 * i end})\n"

Test(scalar_flags, round_an_indexed_store_are_all_needed)
{
    cr_expect_gt(expect_every_pair_is_needed(TENSORS "scatter(y, i + 1, x * 2)"), 0);
}

Test(scalar_flags, round_scalar_loops_are_all_needed)
{
    cr_expect_gt(expect_every_pair_is_needed(TENSORS "assemble(cumsum(x * 2, 1) + 1, {0, 0}, y)"),
                 1);
    cr_expect_gt(
        expect_every_pair_is_needed(
            TENSORS
            "assemble(gather(x, 1, expand(reshape(minimum(i, 63), {16, 1}), {16, 8})), {0, 0}, y)"),
        1);
}
