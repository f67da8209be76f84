#include "frontend/lower/loops.h"

enum { SCALES_OPERAND = 2 }; // a move's second source

void loops_add(Loops *loops, struct Loop loop)
{
    if (loop.count == 1)
        return;
    bool continues = loops->count > 0;
    for (int32_t i = 0; i < OPERAND_COUNT && continues; i++)
        continues =
            loops->loop[loops->count - 1].stride_bytes[i] == loop.count * loop.stride_bytes[i];
    if (continues)
        loop.count *= loops->loop[--loops->count].count;
    loops->loop[loops->count++] = loop;
}

void instr_take_loop(Instr *instr, Dim dim, const struct Loop *loop)
{
    instr->extent[dim] = loop->count;
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        if (operand_at(instr, i)->space >= SPACE_GM)
            operand_at(instr, i)->stride_bytes[dim] = loop->stride_bytes[i];
}

// A loop that the instruction cannot make one of its own dimensions, or -1.
static int32_t loop_to_unroll(const Instr *instr, const Loops *loops, int32_t free_dims)
{
    int32_t shortest = 0;
    for (int32_t i = 0; i < loops->count; i++) {
        // A move has one row of scales, the same for all its planes and rows.
        if (instr->op == OP_MOVE && loops->loop[i].stride_bytes[SCALES_OPERAND] != 0)
            return i;
        if (loops->loop[i].count < loops->loop[shortest].count)
            shortest = i;
    }
    return loops->count > free_dims ? shortest : -1;
}

void emit_loops(Instr instr, Loops loops, InstrVec *out)
{
    const int32_t free_dims = instr.extent[DIM_ROW] ? 1 : 2;
    const int32_t index = loop_to_unroll(&instr, &loops, free_dims);
    if (index < 0) {
        instr.extent[DIM_PLANE] = 1;
        instr.extent[DIM_ROW] = max_i64(1, instr.extent[DIM_ROW]);
        for (int32_t i = 0; i < loops.count; i++)
            instr_take_loop(&instr, (Dim)(free_dims - loops.count + i), &loops.loop[i]);
        VEC_PUSH(out, instr);
        return;
    }
    const struct Loop unrolled = loops.loop[index];
    loops.count--;
    for (int32_t i = index; i < loops.count; i++)
        loops.loop[i] = loops.loop[i + 1];
    for (int64_t iteration = 0; iteration < unrolled.count; iteration++) {
        emit_loops(instr, loops, out);
        for (int32_t i = 0; i < OPERAND_COUNT; i++)
            if (operand_at(&instr, i)->space >= SPACE_GM)
                operand_at(&instr, i)->address += unrolled.stride_bytes[i];
    }
}
