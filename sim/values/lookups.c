#include "sim/values/lookups.h"

#include "base/arith.h"

void make_offsets_of_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const int64_t step = operand_count(&bound->instr->src[1]);
    for (int64_t col = 0; col < bound->extent.cols; col++) {
        const int64_t index = bound_index(bound, 0, plane, row, col, bound->instr->lookup.range);
        const int32_t offset = (int32_t)(max_i64(index, 0) * step);
        memcpy(view_at(&bound->dst, plane, row, col), &offset, sizeof offset);
    }
}

// An offset that lies between two columns gives the earlier one.
void gather_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const View *data = &bound->src[0];
    const int64_t step = bound->instr->op == OP_VLOOKUP ? max_i64(data->strip_bytes, 1) : 1;
    const int64_t limit = (bound->instr->lookup.range - 1) * step + 1;
    for (int64_t col = 0; col < bound->extent.cols; col++) {
        const int64_t place = bound_index(bound, 1, plane, row, col, limit);
        if (place >= 0)
            memcpy(view_at(&bound->dst, plane, row, col), view_at(data, plane, row, place / step),
                   (size_t)data->element_bytes);
    }
}

void update_element(uint8_t *element, const uint8_t *update, DType dtype, bool multiplies)
{
    if (dtype_is_float(dtype)) {
        const float a = (float)element_load(element, dtype), b = (float)element_load(update, dtype);
        element_store(element, dtype, multiplies ? a * b : a + b);
        return;
    }
    uint64_t a = 0, b = 0;
    memcpy(&a, element, (size_t)dtype_bytes(dtype));
    memcpy(&b, update, (size_t)dtype_bytes(dtype));
    a = multiplies ? a * b : a + b;
    memcpy(element, &a, (size_t)dtype_bytes(dtype));
}

void scatter_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const Instr *instr = bound->instr;
    const Lookup *lookup = &instr->lookup;
    for (int64_t col = 0; col < bound->extent.cols; col++) {
        const int64_t place = bound_index(bound, 1, plane, row, col, lookup->range) - lookup->first;
        if (place < 0 || place >= lookup->length)
            continue;
        uint8_t *element = view_at(&bound->dst, plane, row, place);
        const uint8_t *update = view_at(&bound->src[0], plane, row, col);
        if (instr->accumulate || instr->multiply)
            update_element(element, update, bound->dst.dtype, instr->multiply);
        else
            memcpy(element, update, (size_t)bound->dst.element_bytes);
    }
}
