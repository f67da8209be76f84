#include "driver/sweep/profile/mapping/describe.h"

#include <inttypes.h>

bool has_any_input(const Description *op, size_t first, size_t last)
{
    while (first <= last && !has_input(op, first))
        first++;
    return first <= last;
}

void set_text(Description *op, const char *name, const char *text)
{
    settings_set(&op->cells, name, text, NO_SITE);
}

void set_integer(Description *op, const char *name, int64_t value)
{
    set_list(op, name, &value, 1);
}

void set_list(Description *op, const char *name, const int64_t *values, size_t count)
{
    Text list = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&list, "%s%" PRId64, i ? "x" : "", values[i]);
    set_text(op, name, text_string(&list));
    VEC_FREE(&list);
}

void add_note(Description *op, const char *note)
{
    text_printf(&op->note, "%s%s", op->note.count ? "; " : "", note);
}

void set_rows(Description *op, const OpTensor *x)
{
    set_integer(op, "rows", operand_span(x, 0, x->rank - 1));
    set_integer(op, "cols", operand_from_end(x, 0));
}
