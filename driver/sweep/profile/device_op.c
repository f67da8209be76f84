#include "driver/sweep/profile/device_op.h"

#include "base/arith.h"
#include "base/text.h"

// Takes the next item from a list, which msprof wraps in quotes of its own.
static ShortText take_item(const char **list)
{
    const char *start = *list + strspn(*list, "\" ");
    const size_t length = strcspn(start, ";");
    *list = start + length + (start[length] == ';');
    return short_printf("%.*s", (int)strcspn(start, ";\""), start);
}

static DType read_dtype(const char *text)
{
    static const struct {
        const char *name;
        DType dtype;
    } spellings[] = {{"FLOAT16", DTYPE_FP16},
                     {"HALF", DTYPE_FP16},
                     {"BFLOAT16", DTYPE_BF16},
                     {"FLOAT", DTYPE_FP32},
                     {"FLOAT32", DTYPE_FP32}};
    text = text_after(text, "DT_") ? text + strlen("DT_") : text;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_same_words(text, spellings[i].name))
            return spellings[i].dtype;
    DType dtype = 0;
    while (dtype < DTYPE_COUNT && !text_same_words(text, dtype_names[dtype]))
        dtype++;
    return dtype;
}

// An extent below 0 stands for one that the profiler did not know.
static bool read_shape(const char *text, OpTensor *operand)
{
    size_t rank = 0;
    if (!*text)
        return true;
    if (!parse_integer_list(short_printf("[%s]", text).text, operand->axes, MAX_AXES, &rank))
        return false;
    for (size_t axis = 0; axis < rank; axis++)
        if (operand->axes[axis] < 0)
            return false;
    operand->rank = (int32_t)rank;
    operand->elements = rank ? operand_span(operand, 0, operand->rank) : 0;
    return true;
}

bool operands_read(const char *shapes, const char *dtypes, const char *formats, Arena *arena,
                   OpTensors *operands)
{
    size_t count = 1;
    for (const char *letter = shapes; *letter; letter++)
        count += *letter == ';';
    OpTensor *items = ARENA_NEW(arena, OpTensor, count);
    *operands = (OpTensors){0};
    for (size_t i = 0; i < count; i++) {
        items[i] = (OpTensor){.dtype = read_dtype(take_item(&dtypes).text),
                              .is_nz = strstr(take_item(&formats).text, "NZ") != NULL};
        if (!read_shape(take_item(&shapes).text, &items[i]))
            return false;
    }
    *operands = (OpTensors){items, count};
    return true;
}

const OpTensor *operand_at(OpTensors operands, size_t index)
{
    static const OpTensor absent = {.dtype = DTYPE_COUNT};
    return index < operands.count ? &operands.items[index] : &absent;
}

int64_t operand_span(const OpTensor *operand, int32_t first, int32_t end)
{
    int64_t span = 1;
    for (int32_t axis = first; axis < end; axis++)
        span = mul_saturating(span, operand->axes[axis]);
    return span;
}

int64_t operand_bytes(const OpTensor *operand)
{
    return mul_saturating(operand->elements,
                          operand->dtype == DTYPE_COUNT ? 1 : dtype_bytes(operand->dtype));
}
