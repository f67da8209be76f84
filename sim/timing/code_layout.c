#include "sim/timing/code_layout.h"

static void note_arguments(CodeLayout *layout, CodeStep *step, const Instr *instr, bool *is_used)
{
    for (size_t i = 0; i <= MAX_SOURCES; i++) {
        const Operand *operand = instr_operand(instr, i);
        if (operand->space != SPACE_GM)
            continue;
        layout->reads_elements |= operand_pipe(instr, operand) == PIPE_S;
        if (!is_used[operand->arg])
            step->new_args[step->new_arg_count++] = operand->arg;
        is_used[operand->arg] = true;
    }
}

CodeLayout code_layout_of(const Routine *routine, const Chip *chip)
{
    const int64_t op_bytes = chip->runtime.op_bytes[routine->core_kind];
    CodeLayout layout = {.op_cycles =
                             (int64_t)((double)op_bytes / chip->scalar.code_bytes_per_cycle)};
    bool *is_used = MEM_NEW(bool, routine->arg_count);
    int64_t bytes = 0;
    for (uint32_t index = 0; index < routine->instr_count; index++) {
        const Instr *instr = &routine->instrs[index];
        bytes += opcode_orders(instr->op) ? chip->runtime.sync_bytes : op_bytes;
        if (opcode_orders(instr->op))
            continue;
        layout.lines = (uint32_t)ceil_div(bytes, chip->icache.line_bytes);
        CodeStep step = {.instr = index, .end_line = layout.lines};
        note_arguments(&layout, &step, instr, is_used);
        VEC_PUSH(&layout.steps, step);
    }
    VEC_PUSH(&layout.steps, (CodeStep){.instr = NO_INDEX});
    free(is_used);
    return layout;
}
