// Faults name instructions, operands and bytes in these words.
#include "isa/verify/verifier.h"

#include <stdarg.h>
#include <stdio.h>

Site instr_site(const RoutineProof *proof, const Instr *instr)
{
    return program_site_at(proof->program, instr->site);
}

ShortText instr_title(const Instr *instr)
{
    const char *mnemonic = opcode_mnemonic(instr->op);
    switch (opcode_table[instr->op].form) {
    case OPERANDS_MOVE:
    case OPERANDS_INDEXED_MOVE:
        return short_printf("%s %s->%s", mnemonic, space_table[instr->src[0].space].title,
                            space_table[instr->dst.space].title);
    case OPERANDS_FLAG:
        return short_printf("%s %s, %s, %" PRIu32, mnemonic, pipe_names[instr->pipe],
                            pipe_names[instr->to_pipe], instr->id);
    case OPERANDS_BARRIER:
        return short_printf("%s %s", mnemonic, pipe_names[instr->pipe]);
    case OPERANDS_SIGNAL:
        return short_printf("%s %s, %" PRIu32, mnemonic, pipe_names[instr->pipe], instr->id);
    case OPERANDS_CROSS_SET:
        return short_printf("%s %d, %s, %" PRIu32, mnemonic, (int)instr->mode,
                            pipe_names[instr->pipe], instr->id);
    case OPERANDS_CROSS_WAIT:
        return short_printf("%s %" PRIu32, mnemonic, instr->id);
    default:
        return short_printf("%s", mnemonic);
    }
}

const char *access_verb(AccessKind kind)
{
    static const char *const verbs[] = {
        [ACCESS_READ] = "reads",
        [ACCESS_WRITE] = "writes",
        [ACCESS_ATOMIC] = "adds into",
        [ACCESS_SCATTER] = "may write",
    };
    return verbs[kind];
}

ShortText local_bytes_text(const Routine *routine, Space space, int64_t first, int64_t end)
{
    const ShortText bytes =
        short_printf("%s bytes %" PRId64 "..%" PRId64, space_table[space].title, first, end - 1);
    for (uint32_t i = 0; i < routine->buffer_count; i++) {
        const NamedBuffer *buffer = &routine->buffers[i];
        if (buffer->space == space && buffer->address <= first &&
            first < buffer->address + buffer->size_bytes)
            return short_printf("%s (buffer '%.60s')", bytes.text, buffer->name);
    }
    return bytes;
}

ShortText global_bytes_text(const Tensor *tensor, int64_t offset_bytes)
{
    const ShortText place =
        short_printf("tensor '%.40s' at byte %" PRId64, tensor->name, offset_bytes);
    if (tensor->type.layout != LAYOUT_ND)
        return place;
    Shape index = tensor->type.shape;
    int64_t rest = offset_bytes / dtype_bytes(tensor->type.dtype);
    for (int32_t axis = index.rank - 1; axis >= 0; axis--) {
        index.extent[axis] = rest % tensor->type.shape.extent[axis];
        rest /= tensor->type.shape.extent[axis];
    }
    return short_printf("%s (element %s)", place.text, shape_text(&index).text);
}

bool instr_fault(const RoutineProof *proof, const Instr *instr, const char *kind,
                 const char *format, ...)
{
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return diag_fault(proof->diag, instr_site(proof, instr), kind, "%s: %s",
                      instr_title(instr).text, message);
}

bool check_dtype(const RoutineProof *proof, const Instr *instr, const Operand *operand,
                 EnumSet allowed)
{
    return operand->space == SPACE_NONE || set_has(allowed, operand->dtype) ||
           ILLEGAL("%s is %s, and must be %s", operand_title(instr, operand),
                   dtype_names[operand->dtype],
                   enum_set_text(allowed, dtype_names, DTYPE_COUNT).text);
}

bool report_instr_race(const RoutineProof *proof, TaskAccess earlier, TaskAccess later,
                       const char *bytes)
{
    const Instr *first = &proof->routine->instrs[earlier.instr];
    const Instr *second = &proof->routine->instrs[later.instr];
    const char *from = pipe_names[proof_pipe(proof, earlier)],
               *to = pipe_names[proof_pipe(proof, later)];
    Diag *diag = proof->diag;
    diag_fault(diag, instr_site(proof, second), FAULT_RACE,
               "%s on pipe %s %s %s, and nothing makes it wait for\n  %s: %s on pipe %s, which %s "
               "them (instructions %" PRIu32 " and %" PRIu32 " of routine '%s')\n  ",
               instr_title(second).text, to, access_verb(later.kind), bytes,
               site_citation(instr_site(proof, first)).text, instr_title(first).text, from,
               access_verb(earlier.kind), later.instr, earlier.instr, proof->routine->name);
    if (first == second)
        return diag_append(diag, "an indexed store must not reach its own indices or table");
    if (from == to)
        return diag_append(diag, "a pipe's instructions overlap: put `barrier %s` between the two",
                           to);
    return diag_append(diag,
                       "to order them, put `set_flag %s, %s, ID` after the %s and `wait_flag %s, "
                       "%s, ID` before the %s",
                       from, to, instr_title(first).text, from, to, instr_title(second).text);
}

bool report_unwritten_workspace(const RoutineProof *proof, const Instr *instr, TaskAccess access,
                                uint32_t tensor, int64_t offset_bytes)
{
    const Program *program = proof->program;
    return instr_fault(proof, instr, FAULT_UNWRITTEN,
                       "%s %s workspace %s, which no task before it has written; write it first, "
                       "or depend on the task that does",
                       program_task_text(program, access.task).text, access_verb(access.kind),
                       global_bytes_text(&program->tensors.items[tensor], offset_bytes).text);
}
