// This file finds which rows of a tensor a program stores into, found from its instructions without
// running them.
#include "isa/analysis/box.h"
#include "sim/values/values.h"

typedef struct {
    const TensorType *type;
    int64_t row_elements;
    uint8_t *written;
} Rows;

static void mark_elements(const Rows *rows, int64_t first, int64_t last)
{
    const int64_t first_row = first / rows->row_elements, last_row = last / rows->row_elements;
    memset(rows->written + first_row, 1, (size_t)(last_row - first_row + 1));
}

static void mark_nz_bytes(const Rows *rows, int64_t offset, int64_t end)
{
    const NzGeometry nz = nz_geometry(rows->type);
    const int64_t size = dtype_bytes(rows->type->dtype);
    while (offset < end) {
        const int64_t piece_bytes = min_i64(BLOCK_BYTES - offset % BLOCK_BYTES, end - offset);
        const int64_t inside = offset % nz.matrix_bytes,
                      row = inside % nz.strip_bytes / BLOCK_BYTES;
        const int64_t col = inside / nz.strip_bytes * nz.strip_cols + offset % BLOCK_BYTES / size;
        const int64_t first = (offset / nz.matrix_bytes * nz.rows + row) * nz.cols + col;
        if (row < nz.rows && col < nz.cols)
            mark_elements(rows, first,
                          first + min_i64(ceil_div(piece_bytes, size), nz.cols - col) - 1);
        offset += piece_bytes;
    }
}

static void mark_box(const Rows *rows, const Box *box, int32_t dim, int64_t offset)
{
    const int64_t size = dtype_bytes(rows->type->dtype);
    if (dim < box->dims && dim < BOX_DIMS)
        for (int64_t i = 0; i < box->count[dim]; i++)
            mark_box(rows, box, dim + 1, offset + i * box->stride_bytes[dim]);
    else if (rows->type->layout == LAYOUT_ND)
        mark_elements(rows, offset / size, (offset + box->run_bytes - 1) / size);
    else
        mark_nz_bytes(rows, offset, offset + box->run_bytes);
}

uint8_t *values_written_rows(const Program *program, uint32_t tensor)
{
    const TensorType *type = &program->tensors.items[tensor].type;
    const Shape *shape = &type->shape;
    Rows rows = {type, shape->rank ? max_i64(shape_cols(shape), 1) : 1, NULL};
    rows.written = MEM_NEW(uint8_t, (size_t)(shape_elements(shape) / rows.row_elements));
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
             instr++) {
            if (instr->dst.space != SPACE_GM)
                continue;
            const Argument *arg = program_arg(program, task, instr->dst.arg);
            Box boxes[2];
            const size_t count =
                arg->tensor == tensor ? operand_boxes(instr, &instr->dst, boxes) : 0;
            for (size_t i = 0; i < count; i++)
                mark_box(&rows, &boxes[i], 0, arg->offset_bytes + boxes[i].offset_bytes);
        }
    }
    return rows.written;
}
