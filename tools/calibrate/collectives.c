#include "tools/calibrate/collectives.h"

// Some figures include a constant that was never measured, and their notes say how much.
static double added_us(Row row)
{
    const char *amount = text_after(row_text(row, "note"), "the collector adds ");
    return amount ? strtod(amount, NULL) : 0;
}

bool repeat_collective(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    CollectiveKind kind = 0;
    while (kind < COLLECTIVE_KIND_COUNT &&
           !text_equal(row_text(row, "kernel"), collective_names[kind]))
        kind++;
    measurement->set = row_text(row, "kernel");
    measurement->collective =
        (Collective){kind, row_integer(row, "ranks"), row_integer(row, "bytes")};
    measurement->measured = row_real(row, "measured_us") - added_us(row);
    return kind < COLLECTIVE_KIND_COUNT && measurement->collective.ranks > 0;
}
