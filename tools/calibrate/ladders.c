#include "tools/calibrate/ladders.h"
bool repeat_add_ladder(Measurement *m, Row r, const Chip *c)
{
    (void)m;
    (void)r;
    (void)c;
    return false;
}
bool repeat_matmul_ladder(Measurement *m, Row r, const Chip *c)
{
    (void)m;
    (void)r;
    (void)c;
    return false;
}
