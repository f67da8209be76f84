#include "sim/values/watch.h"

#include "base/tensor/numeric.h"
#include "isa/opcodes.h"

// An infinity that was filled in on purpose is no news, but a NaN made from it is.
typedef enum { FINITE, INFINITE, NOT_A_NUMBER } Oddness;

// An oddity is the first of an operand's oddest elements.
typedef struct {
    Oddness oddness;
    int64_t plane, row, col;
} Oddity;

static Oddness oddness_of(Number number)
{
    const double value = number_real(number);
    return isnan(value) ? NOT_A_NUMBER : isinf(value) ? INFINITE : FINITE;
}

static Number value_at(const View *view, int64_t plane, int64_t row, int64_t col)
{
    return number_load(view_at(view, plane, row, col), view->dtype);
}

// Tells whether no exponent of these contiguous floats is all ones.
static bool all_finite(const uint8_t *elements, DType dtype, int64_t count)
{
    // Adding the exponent's lowest bit to it then carries into the sign's place.
    const uint32_t exponents = dtype == DTYPE_FP16   ? 0x7C007C00
                               : dtype == DTYPE_BF16 ? 0x7F807F80
                                                     : 0x7F800000;
    const uint32_t lowest_bits = exponents & ~(exponents << 1);
    const int64_t size_bytes = count * dtype_bytes(dtype);
    uint32_t word = 0, carries = 0;
    for (int64_t i = 0; i < size_bytes / 4; i++) {
        memcpy(&word, elements + 4 * i, sizeof word);
        carries |= (word & exponents) + lowest_bits;
    }
    return !(carries & 0x80008000) &&
           (size_bytes % 4 == 0 || isfinite(element_load(elements + size_bytes - 2, dtype)));
}

// Finds the usual answer quickly, since the whole strips of an NZ operand are each one run.
static bool strips_are_finite(const View *view, const int64_t extent[DIM_COUNT])
{
    const int64_t width = (int64_t)1 << view->strip_shift;
    bool finite = view_is_nz(view) && extent[DIM_PLANE] == 1 && extent[DIM_COL] % width == 0;
    for (int64_t col = 0; finite && col < extent[DIM_COL]; col += width)
        finite = all_finite(view_at(view, 0, 0, col), view->dtype, extent[DIM_ROW] * width);
    return finite;
}

static Oddity find_oddity(const Instr *instr, const Operand *operand, const View *view)
{
    Oddity found = {FINITE, 0, 0, 0};
    if (!view->base || !dtype_is_float(view->dtype))
        return found;
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    if (strips_are_finite(view, extent))
        return found;
    const int64_t cols = extent[DIM_COL];
    const int64_t width = view_is_contiguous(view) ? cols : (int64_t)1 << view->strip_shift;
    for (int64_t plane = 0; plane < extent[DIM_PLANE]; plane++)
        for (int64_t row = 0; row < extent[DIM_ROW]; row++)
            for (int64_t first = 0; first < cols; first += width) {
                const int64_t count = min_i64(width, cols - first);
                if (all_finite(view_at(view, plane, row, first), view->dtype, count))
                    continue;
                for (int64_t col = first; col < first + count; col++) {
                    const Oddness oddness = oddness_of(value_at(view, plane, row, col));
                    if (oddness > found.oddness)
                        found = (Oddity){oddness, plane, row, col};
                }
            }
    return found;
}

// Tells whether nothing has been sighted yet, or only in a later task.
static bool comes_first(const Sighting *sighting, InstrPlace place)
{
    return !sighting->event.happened || place.position < sighting->position;
}

static Sighting sighting_at(const Program *program, InstrPlace place, const Instr *instr,
                            ShortText what)
{
    const Site site = program_site_at(program, instr->site);
    return (Sighting){place.position, instr->site, {true, place.task, place.instr, site, what}};
}

static bool is_elementwise(const Instr *instr)
{
    const OperandForm form = opcode_table[instr->op].form;
    return form == OPERANDS_UNIFORM || form == OPERANDS_CAST;
}

static ShortText describe_computed(const BoundInstr *bound, Oddity at)
{
    const char *mnemonic = opcode_mnemonic(bound->instr->op),
               *dtype = dtype_names[bound->dst.dtype];
    const ShortText result = number_message_text(value_at(&bound->dst, at.plane, at.row, at.col));
    if (!is_elementwise(bound->instr) || bound->src[2].base)
        return short_printf("%s gave %s in %s", mnemonic, result.text, dtype);
    const ShortText a = number_message_text(value_at(&bound->src[0], at.plane, at.row, at.col));
    if (!bound->src[1].base)
        return short_printf("%s gave %s in %s from %s", mnemonic, result.text, dtype, a.text);
    return short_printf(
        "%s gave %s in %s from %s and %s", mnemonic, result.text, dtype, a.text,
        number_message_text(value_at(&bound->src[1], at.plane, at.row, at.col)).text);
}

static const Tensor *tensor_read(const Program *program, InstrPlace place, const Instr *instr)
{
    const Task *task = &program->tasks.items[place.task];
    return &program->tensors.items[program_arg(program, task, instr->src[0].arg)->tensor];
}

// `before` is the oddness of what an accumulating instruction found in its destination.
static void look_for_oddities(Watch *watch, const Program *program, InstrPlace place,
                              const BoundInstr *bound, Oddness before)
{
    const Instr *instr = bound->instr;
    if (opcode_reorders_rows(instr->op)) // It makes no new value, and a payload is no float.
        return;
    const Oddity result = find_oddity(instr, &instr->dst, &bound->dst);
    if (result.oddness <= before)
        return;
    if (instr->src[0].space == SPACE_GM && comes_first(&watch->loaded, place)) {
        const Number value = value_at(&bound->dst, result.plane, result.row, result.col);
        const ShortText what =
            short_printf("%s was loaded from '%s'", number_message_text(value).text,
                         tensor_read(program, place, instr)->name);
        watch->loaded = sighting_at(program, place, instr, what);
    }
    for (int32_t i = 0; i < MAX_SOURCES; i++)
        if (find_oddity(instr, &instr->src[i], &bound->src[i]).oddness >= result.oddness)
            return;
    watch->computed = sighting_at(program, place, instr, describe_computed(bound, result));
}

static Sighting *wrap_of_site(Watch *watch, uint32_t site)
{
    VEC_EACH (wrap, &watch->wraps)
        if (wrap->site == site)
            return wrap;
    return NULL;
}

static void record_wrap(Watch *watch, const Sighting *sighting)
{
    Sighting *known = wrap_of_site(watch, sighting->site);
    if (!known)
        VEC_PUSH(&watch->wraps, *sighting);
    else if (sighting->position < known->position)
        *known = *sighting;
}

static void look_for_wraps(Watch *watch, const Program *program, InstrPlace place,
                           const BoundInstr *bound)
{
    const Instr *instr = bound->instr;
    const Sighting *known = wrap_of_site(watch, instr->site);
    if (known && !comes_first(known, place))
        return;
    const Extent extent = bound->extent;
    for (int64_t row = 0; row < extent.planes * extent.rows; row++)
        for (int64_t col = 0; col < extent.cols; col++) {
            const Number value =
                value_at(&bound->src[0], row / extent.rows, row % extent.rows, col);
            bool wrapped = false;
            const Number result =
                number_cast(value, instr->dst.dtype, instr->rounding, false, &wrapped);
            if (!wrapped)
                continue;
            const ShortText what =
                short_printf("vcast wrapped %s to %s in %s", number_message_text(value).text,
                             number_message_text(result).text, dtype_names[instr->dst.dtype]);
            const Sighting sighting = sighting_at(program, place, instr, what);
            record_wrap(watch, &sighting);
            return;
        }
}

// Returns the same instruction, but reading from a copy any source that it will overwrite.
static BoundInstr with_sources_kept(Watch *watch, const BoundInstr *bound)
{
    BoundInstr kept = *bound;
    const Extent extent = bound->extent;
    for (int32_t i = 0; i < MAX_SOURCES; i++) {
        const View *source = &bound->src[i];
        if (source->base != bound->dst.base)
            continue;
        const uint8_t *last = view_at(source, extent.planes - 1, extent.rows - 1, extent.cols - 1);
        const size_t size_bytes = (size_t)(last + source->element_bytes - source->base);
        VEC_RESERVE(&watch->overwritten, size_bytes);
        kept.src[i].base = memcpy(watch->overwritten.items, source->base, size_bytes);
    }
    return kept;
}

void watch_instr(Watch *watch, const Program *program, InstrPlace place, const BoundInstr *bound,
                 InstrFunction *execute)
{
    const Instr *instr = bound->instr;
    if (instr->op == OP_VCAST && !dtype_is_float(instr->dst.dtype) && !instr->saturate)
        look_for_wraps(watch, program, place, bound);
    // A copy within the core brings nothing new.
    const bool copies = instr->op == OP_MOVE && instr->src[0].space != SPACE_GM &&
                        instr->src[0].space != SPACE_L0C && !instr->atomic_add;
    if (copies || !comes_first(&watch->computed, place)) {
        execute(bound);
        return;
    }
    const BoundInstr kept = with_sources_kept(watch, bound);
    const bool accumulates = instr->accumulate || instr->atomic_add;
    const Oddness before =
        accumulates ? find_oddity(instr, &instr->dst, &bound->dst).oddness : FINITE;
    execute(bound);
    look_for_oddities(watch, program, place, &kept, before);
}

static void keep_earlier(Sighting *kept, const Sighting *other)
{
    if (other->event.happened && comes_first(kept, (InstrPlace){.position = other->position}))
        *kept = *other;
}

static int compare_sightings(const void *left, const void *right)
{
    const Sighting *a = left, *b = right;
    if (a->position != b->position)
        return compare_i64(a->position, b->position);
    if (a->event.task != b->event.task)
        return compare_i64(a->event.task, b->event.task);
    return compare_i64(a->event.instr, b->event.instr);
}

void watch_conclude(Watch *watches, size_t count, ValuesReport *report)
{
    Watch all = {0};
    for (Watch *watch = watches; watch < watches + count; watch++) {
        keep_earlier(&all.computed, &watch->computed);
        keep_earlier(&all.loaded, &watch->loaded);
        VEC_EACH (wrap, &watch->wraps)
            record_wrap(&all, wrap);
        VEC_FREE(&watch->wraps);
        VEC_FREE(&watch->overwritten);
    }
    report->not_finite = all.computed.event.happened ? all.computed.event : all.loaded.event;
    VEC_SORT(&all.wraps, compare_sightings);
    VEC_EACH (wrap, &all.wraps)
        VEC_PUSH(&report->wraps, wrap->event);
    VEC_FREE(&all.wraps);
}
