#include "sim/values/index_fault.h"

#include "isa/analysis/box.h"

#include <inttypes.h>

// This is one element of one operand of a routine's instruction.
typedef struct {
    const Instr *instr;
    const Operand *operand;
    int64_t at[DIM_COUNT];
} Element;

static int64_t element_address(const Element *element)
{
    int64_t address = element->operand->address;
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        address += element->at[dim] * element->operand->stride_bytes[dim];
    return address;
}

static bool writes_byte(const Instr *instr, Space space, int64_t address)
{
    const Box byte = {.offset_bytes = address, .run_bytes = 1};
    Box boxes[2];
    return instr->dst.space == space && operand_boxes(instr, &instr->dst, boxes) == 1 &&
           boxes_overlap(boxes, &byte);
}

static bool only_copies(const Instr *instr)
{
    const Opcode op = instr->op;
    return (op == OP_MOVE || op == OP_SCOPY || op == OP_VCOPY || op == OP_VGATHER) &&
           space_is_memory(instr->src[0].space) && !instr->src[0].nz;
}

// Steps from a local element to the one that it was copied from. Returns false if it was computed.
static bool follow_copy(const Routine *routine, Element *element)
{
    const int64_t address = element_address(element);
    const Instr *copy = element->instr;
    do {
        if (copy == routine->instrs)
            return false;
    } while (!writes_byte(--copy, element->operand->space, address));
    if (!only_copies(copy) || copy->dst.dtype != element->operand->dtype)
        return false;
    Element found = {copy, &copy->dst, {0}};
    int64_t *at = found.at;
    for (at[DIM_PLANE] = 0; at[DIM_PLANE] < copy->extent[DIM_PLANE]; at[DIM_PLANE]++)
        for (at[DIM_ROW] = 0; at[DIM_ROW] < copy->extent[DIM_ROW]; at[DIM_ROW]++)
            for (at[DIM_COL] = 0; at[DIM_COL] < copy->extent[DIM_COL]; at[DIM_COL]++)
                if (element_address(&found) == address) {
                    *element = found;
                    element->operand = &copy->src[0];
                    return true;
                }
    return false;
}

// Finds which of the kernel's indices the element is, if the compiler has left that record.
static bool name_by_origin(const Program *program, const Task *task, const Element *index,
                           ShortText *text)
{
    const Instr *instr = index->instr;
    if (program->index_origins.count == 0 || !instr_has_index_origin(instr) ||
        index->operand == &instr->src[2])
        return false;
    const IndexOrigin *origin = &program->index_origins.items[task->first_index_origin];
    for (const Instr *earlier = program_routine(program, task)->instrs; earlier < instr; earlier++)
        origin += instr_has_index_origin(earlier);
    int64_t position = origin->first;
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        position += index->at[dim] * origin->step[dim];
    const IndexName *name = &program->index_names.items[origin->name];
    *text = index_element_text(
        name, name->tensor == NO_INDEX ? NULL : program->tensors.items[name->tensor].name,
        position);
    return true;
}

// Returns a text such as "element [0, 17] of 'slots'", or else "position 17 of the task's indices".
static ShortText place_text(const Program *program, const Task *task, Element index)
{
    Element origin = index;
    bool is_known = true;
    while (is_known && origin.operand->space != SPACE_GM)
        is_known = follow_copy(program_routine(program, task), &origin);
    if (is_known) {
        const Argument *arg = program_arg(program, task, origin.operand->arg);
        const Tensor *tensor = &program->tensors.items[arg->tensor];
        const Shape at =
            shape_position(&tensor->type.shape, (arg->offset_bytes + element_address(&origin)) /
                                                    dtype_bytes(tensor->type.dtype));
        if (tensor->type.layout == LAYOUT_ND && tensor->role != ROLE_WORKSPACE)
            return short_printf("element %s of '%.60s'", shape_text(&at).text, tensor->name);
    }
    ShortText named;
    if (name_by_origin(program, task, &index, &named))
        return named;
    int64_t extent[DIM_COUNT];
    instr_operand_extent(index.instr, index.operand, extent);
    const int64_t position =
        (index.at[DIM_PLANE] * extent[DIM_ROW] + index.at[DIM_ROW]) * extent[DIM_COL] +
        index.at[DIM_COL];
    return short_printf("position %" PRId64 " of a tile of %" PRId64 " computed indices", position,
                        extent[DIM_PLANE] * extent[DIM_ROW] * extent[DIM_COL]);
}

bool report_index_fault(const Program *program, uint32_t task, uint32_t instr,
                        const IndexFault *fault, Diag *diag)
{
    const Task *faulting = &program->tasks.items[task];
    const Instr *checker = &program_routine(program, faulting)->instrs[instr];
    const Element index = {
        checker, &checker->src[fault->source], {fault->plane, fault->row, fault->col}};
    diag_fault(diag, program_site_at(program, checker->site), "index out of range",
               "%s is %" PRId64, place_text(program, faulting, index).text, fault->value);
    if (fault->block_rows)
        diag_append(diag,
                    ", and that block of %" PRId64 " rows does not lie within the %" PRId64
                    " rows that the block table may choose from",
                    fault->block_rows, fault->limit);
    else
        diag_append(diag, ", and must be 0 to %" PRId64, fault->limit - 1);
    return diag_append(diag, "\n  %s met it in %s", opcode_mnemonic(checker->op),
                       program_task_text(program, task).text);
}
