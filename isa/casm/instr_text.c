// An instruction takes one line:
//
//     move       [128, 64] l1@0 fp16 nz, $a@256 fp16 row=512
//     vmul       [8, 64] ub@0 fp32, ub@0 fp32, 0.5 fp32
//     set_flag   MTE2, V, 0
//
// Reading refuses only what cannot be an Instr; whether it is a legal one is the verifier's to say.
#include "base/tensor/numeric.h"
#include "isa/casm/casm.h"
#include "isa/casm/statements.h"
#include "isa/opcodes.h"

#include <float.h>
#include <inttypes.h>

static void append_strides(Text *out, const Instr *instr, const Operand *operand)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    for (Dim dim = 0; dim < DIM_COUNT; dim++) {
        const bool matters = extent[dim] > 1 || dim == DIM_COL || (dim == DIM_ROW && operand->nz);
        // The default for planes builds on the row stride, so that one must then read back too.
        const bool needed = matters || (dim == DIM_ROW && extent[DIM_PLANE] > 1);
        if (needed && operand->stride_bytes[dim] != operand_packed_stride(operand, extent, dim))
            text_printf(out, " %s=%" PRId64, operand_stride_name(operand, dim),
                        operand->stride_bytes[dim]);
    }
}

// Gives a fraction as few digits as bring the same element back.
static ShortText immediate_text(const Operand *operand)
{
    const Number number = operand_number(operand);
    const bool is_fraction = number.kind == NUMBER_REAL && number.real != floor(number.real);
    for (int32_t digits = 1; is_fraction && digits <= FLT_DECIMAL_DIG; digits++) {
        double value = 0;
        if (parse_real(short_printf("%.*g", digits, number.real).text, &value) &&
            value_round(value, operand->dtype) == number.real)
            return real_text(value);
    }
    return number_text(number);
}

static void append_operand(Text *out, const Instr *instr, const Operand *operand,
                           const char *const *arg_names)
{
    const char *dtype = dtype_names[operand->dtype];
    if (operand->space == SPACE_IMMEDIATE) {
        text_printf(out, "%s %s", immediate_text(operand).text, dtype);
        return;
    }
    if (operand->space != SPACE_GM)
        text_printf(out, "%s", space_names[operand->space]);
    else
        text_printf(out, "$%s", arg_names[operand->arg]);
    text_printf(out, "@%" PRId64 " %s%s", operand->address, dtype, operand->nz ? " nz" : "");
    append_strides(out, instr, operand);
}

static void append_lookup(Text *out, const Lookup *lookup)
{
    text_printf(out, ", range=%" PRIu32, lookup->range);
    if (lookup->first)
        text_printf(out, ", first=%" PRIu32, lookup->first);
    if (lookup->first + lookup->length != lookup->range)
        text_printf(out, ", length=%" PRIu32, lookup->length);
}

static void append_operation(Text *out, const Instr *instr, const char *const *arg_names)
{
    const int64_t *extent = instr->extent;
    text_printf(out, "[");
    if (instr->op == OP_MMAD || extent[DIM_PLANE] != 1)
        text_printf(out, "%" PRId64 ", ", extent[DIM_PLANE]);
    text_printf(out, "%" PRId64 ", %" PRId64 "] ", extent[DIM_ROW], extent[DIM_COL]);
    append_operand(out, instr, &instr->dst, arg_names);
    for (size_t i = 0; i < MAX_SOURCES && instr->src[i].space != SPACE_NONE; i++) {
        text_printf(out, ", ");
        append_operand(out, instr, &instr->src[i], arg_names);
    }
    for (Modifier modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (set_has(instr_modifiers(instr), modifier))
            text_printf(out, ", %s", modifier_names[modifier]);
    if (instr->rounding != ROUND_RINT)
        text_printf(out, ", mode=%s", rounding_names[instr->rounding]);
    if (opcode_looks_up(instr->op))
        append_lookup(out, &instr->lookup);
    if (instr->op != OP_INDEXED_MOVE)
        return;
    text_printf(out, ", range=%" PRIu32, instr->indexing.range_rows);
    if (instr->indexing.page_rows)
        text_printf(out, ", page_size=%" PRIu32, instr->indexing.page_rows);
    if (instr->src[2].space != SPACE_NONE)
        text_printf(out, ", block_size=%" PRIu32 ", entries=%" PRIu32, instr->indexing.block_rows,
                    instr->indexing.table_entries);
}

void append_instr(Text *out, const Instr *instr, const char *const *arg_names)
{
    const OperandForm form = opcode_table[instr->op].form;
    text_printf(out, "%-10s ", opcode_mnemonic(instr->op));
    if (!opcode_orders(instr->op)) {
        append_operation(out, instr, arg_names);
        return;
    }
    if (form == OPERANDS_CROSS_WAIT) {
        text_printf(out, "%" PRIu32, instr->id);
        return;
    }
    if (form == OPERANDS_CROSS_SET)
        text_printf(out, "%d, ", (int)instr->mode);
    text_printf(out, "%s", pipe_names[instr->pipe]);
    if (form == OPERANDS_FLAG)
        text_printf(out, ", %s", pipe_names[instr->to_pipe]);
    if (form != OPERANDS_BARRIER)
        text_printf(out, ", %" PRIu32, instr->id);
}

static Opcode read_mnemonic(Lexer *lexer)
{
    const char *mnemonics[OP_COUNT];
    for (Opcode op = 0; op < OP_COUNT; op++)
        mnemonics[op] = opcode_mnemonic(op);
    return (Opcode)read_choice(lexer, "an instruction", mnemonics, OP_COUNT);
}

static void read_ordering(Lexer *lexer, Instr *instr)
{
    const OperandForm form = opcode_table[instr->op].form;
    if (form == OPERANDS_CROSS_WAIT) {
        instr->id = (uint32_t)read_integer(lexer, "an id", 0, UINT32_MAX);
        return;
    }
    if (form == OPERANDS_CROSS_SET) {
        instr->mode = (uint8_t)read_integer(lexer, "a mode", 0, CROSS_MODE_COUNT - 1);
        read_mark(lexer, ',');
    }
    instr->pipe = (uint8_t)read_choice(lexer, "a pipe", pipe_names, PIPE_COUNT + 1);
    if (form == OPERANDS_FLAG) {
        read_mark(lexer, ',');
        instr->to_pipe = (uint8_t)read_choice(lexer, "a pipe", pipe_names, PIPE_COUNT + 1);
    }
    if (form != OPERANDS_BARRIER) {
        read_mark(lexer, ',');
        instr->id = (uint32_t)read_integer(lexer, "an id", 0, UINT32_MAX);
    }
}

static void read_extents(Lexer *lexer, Instr *instr)
{
    const Shape shape = read_shape(lexer, INT64_MIN);
    if (instr->op == OP_MMAD && shape.rank != DIM_COUNT)
        lexer_fail(lexer, "mmad takes the extents [m, k, n]");
    if (shape.rank < 1 || shape.rank > DIM_COUNT)
        lexer_fail(lexer, "the extents are [cols], [rows, cols] or [planes, rows, cols]");
    for (int32_t dim = 0; dim < DIM_COUNT; dim++) {
        const int32_t axis = dim - (DIM_COUNT - shape.rank);
        instr->extent[dim] = axis < 0 ? 1 : shape.extent[axis];
    }
}

static void read_place(Lexer *lexer, const Map *args, Operand *operand)
{
    if (accept_mark(lexer, '$')) {
        const char *name = read_name(lexer, "an argument's name");
        operand->space = SPACE_GM;
        operand->arg = map_get(args, name, strlen(name));
        if (operand->arg == NO_INDEX)
            lexer_fail(lexer, "this routine has no argument $%.80s; list it on the .routine line",
                       name);
    } else {
        const SpaceList local = local_spaces();
        operand->space = (uint8_t)local.spaces[read_choice(
            lexer, "a buffer, a $argument, a number or a switch", local.names, local.count)];
    }
    if (accept_mark(lexer, '@'))
        operand->address = read_integer(lexer, "an address", INT64_MIN, INT64_MAX);
}

// Returns the dimensions whose strides were given.
static EnumSet read_strides(Lexer *lexer, Operand *operand)
{
    const char *names[DIM_COUNT];
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        names[dim] = operand_stride_name(operand, dim);
    EnumSet given = 0;
    while (lexer->kind == TOKEN_WORD) {
        const uint32_t dim = read_choice(lexer, "a stride or ','", names, DIM_COUNT);
        read_mark(lexer, '=');
        operand->stride_bytes[dim] = read_integer(lexer, "a stride", INT64_MIN, INT64_MAX);
        given |= SET_OF(dim);
    }
    return given;
}

static EnumSet read_operand(Lexer *lexer, const Map *args, Operand *operand)
{
    Number number = {0};
    const bool is_number = lexer->kind == TOKEN_WORD && parse_number(lexer->token.items, &number);
    if (is_number)
        read_number(lexer, "an operand");
    else
        read_place(lexer, args, operand);
    operand->dtype = (uint8_t)read_choice(lexer, "a dtype", dtype_names, DTYPE_COUNT);
    if (is_number) {
        *operand = immediate_operand(number, operand->dtype);
        return 0;
    }
    operand->nz = accept_word(lexer, "nz");
    return read_strides(lexer, operand);
}

static bool accept_count(Lexer *lexer, const char *key, uint32_t *count)
{
    if (!accept_key(lexer, key))
        return false;
    *count = (uint32_t)read_integer(lexer, key, 1, INT32_MAX);
    return true;
}

static bool accept_indexing(Lexer *lexer, Indexing *indexing)
{
    return accept_count(lexer, "range", &indexing->range_rows) ||
           accept_count(lexer, "page_size", &indexing->page_rows) ||
           accept_count(lexer, "block_size", &indexing->block_rows) ||
           accept_count(lexer, "entries", &indexing->table_entries);
}

static bool accept_lookup(Lexer *lexer, Lookup *lookup)
{
    if (!accept_key(lexer, "first"))
        return accept_count(lexer, "range", &lookup->range) ||
               accept_count(lexer, "length", &lookup->length);
    lookup->first = (uint32_t)read_integer(lexer, "first", 0, INT32_MAX);
    return true;
}

// Without a length, the operand holds the rest of the range.
static void complete_lookup(Lexer *lexer, Instr *instr)
{
    Lookup *lookup = &instr->lookup;
    if (!lookup->range)
        lexer_fail(lexer, "%s needs range=N, the number of columns that its indices choose from",
                   opcode_mnemonic(instr->op));
    if (!lookup->length && lookup->first < lookup->range)
        lookup->length = lookup->range - lookup->first;
}

static bool accept_switch(Lexer *lexer, Instr *instr)
{
    for (Modifier modifier = 0; modifier < MODIFIER_COUNT; modifier++)
        if (accept_word(lexer, modifier_names[modifier])) {
            instr_set_modifier(instr, modifier);
            return true;
        }
    if (instr->op == OP_INDEXED_MOVE && accept_indexing(lexer, &instr->indexing))
        return true;
    if (opcode_looks_up(instr->op) && accept_lookup(lexer, &instr->lookup))
        return true;
    if (!accept_key(lexer, "mode"))
        return false;
    instr->rounding = (uint8_t)read_choice(lexer, "a rounding mode", rounding_names, ROUND_COUNT);
    return true;
}

static void pack_other_strides(const Instr *instr, Operand *operand, EnumSet given)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    for (uint32_t dim = DIM_COUNT; space_is_memory(operand->space) && dim-- > 0;)
        if (!set_has(given, dim) && (dim != DIM_PLANE || extent[dim] > 1))
            operand->stride_bytes[dim] = operand_packed_stride(operand, extent, (Dim)dim);
}

static void read_operation(Lexer *lexer, const Map *args, Instr *instr)
{
    Operand *const operands[] = {&instr->dst, &instr->src[0], &instr->src[1], &instr->src[2]};
    EnumSet strides_given[COUNT_OF(operands)] = {0};
    size_t count = 0;
    read_extents(lexer, instr);
    do {
        if (accept_switch(lexer, instr))
            continue;
        if (count == COUNT_OF(operands)) {
            lexer_fail(lexer, "no instruction has more than %zu operands", count);
            break;
        }
        strides_given[count] = read_operand(lexer, args, operands[count]);
        count++;
    } while (accept_mark(lexer, ','));
    if (instr->op == OP_INDEXED_MOVE && !instr->indexing.range_rows)
        lexer_fail(lexer,
                   "indexed_move needs range=N, the number of rows that its indices choose from");
    if (opcode_looks_up(instr->op))
        complete_lookup(lexer, instr);
    for (size_t i = 0; i < count; i++)
        pack_other_strides(instr, operands[i], strides_given[i]);
}

Instr read_instr(Lexer *lexer, const Map *args)
{
    Instr instr = {.op = (uint8_t)read_mnemonic(lexer)};
    if (opcode_orders(instr.op))
        read_ordering(lexer, &instr);
    else
        read_operation(lexer, args, &instr);
    return instr;
}
