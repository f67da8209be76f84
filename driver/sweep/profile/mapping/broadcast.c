#include "driver/sweep/profile/mapping/broadcast.h"

#include "base/arith.h"

bool broadcast_of(const OpTensor *x, const OpTensor *y, Broadcast *broadcast)
{
    *broadcast = (Broadcast){.rank = 1, .result = {1}, .x = {1}, .y = {1}};
    for (int32_t back = (int32_t)max_i64(x->rank, y->rank) - 1; back >= 0; back--) {
        const int64_t of_x = operand_from_end(x, back), of_y = operand_from_end(y, back);
        if (of_x < 1 || of_y < 1 || (of_x != of_y && of_x > 1 && of_y > 1))
            return false;
        if (of_x == 1 && of_y == 1)
            continue;
        size_t last = broadcast->rank - 1;
        const bool is_like_last =
            (broadcast->x[last] == 1) == (of_x == 1) && (broadcast->y[last] == 1) == (of_y == 1);
        if (broadcast->result[last] > 1 && !is_like_last) {
            last = broadcast->rank++;
            broadcast->x[last] = broadcast->y[last] = 1;
        }
        broadcast->x[last] = mul_saturating(broadcast->x[last], of_x);
        broadcast->y[last] = mul_saturating(broadcast->y[last], of_y);
        broadcast->result[last] = max_i64(broadcast->x[last], broadcast->y[last]);
    }
    return true;
}
