#include "reports/verdict/roofline.h"

#include "base/arith.h"
#include "reports/format/table.h"

// Counts each byte of the outputs and in-place tensors once.
static int64_t result_bytes(const Evidence *evidence)
{
    int64_t bytes = 0;
    for (size_t row = 0; row < evidence->tensors.rows.count; row++)
        if (!text_equal(tensor_text(evidence, row, "role"), "workspace"))
            bytes += min_i64(tensor_figure(evidence, row, "write_bytes"),
                             tensor_figure(evidence, row, "size_bytes"));
    return bytes;
}

// At best L2 ends full of results and, unless it starts without them, begins full of inputs.
static int64_t least_hbm_cycles(const Evidence *evidence, int64_t read_bytes, int64_t write_bytes)
{
    const int64_t l2_bytes = evidence_total(evidence, "l2_bytes");
    const char *start = cell_text(table_field(&evidence->totals, 0, "l2"));
    const bool lacks_inputs = text_equal(start, "cold") || text_equal(start, "dirty");
    // L2 also carries results from each launch of a sequence to the next.
    if (evidence->is_sequence)
        return hbm_cycles_for(evidence,
                              min_i64(read_bytes, evidence_total(evidence, "hbm_read_bytes")),
                              min_i64(write_bytes, evidence_total(evidence, "hbm_write_bytes")));
    return hbm_cycles_for(evidence, max_i64(0, read_bytes - (lacks_inputs ? 0 : l2_bytes)),
                          max_i64(0, write_bytes - l2_bytes));
}

// A program that was not compiled from ops has only its instructions to say what it asks for.
static int64_t least_vector_cycles(const Evidence *evidence)
{
    const Cell stored = table_field(&evidence->totals, 0, "least_vector_cycles");
    return stored.kind == CELL_NULL ? evidence->vector_work_cycles : cell_integer(stored);
}

Roofline roofline_of(const Evidence *evidence)
{
    static const char *const roofs[] = {
        [BOUND_CUBE] = "the cubes at their peak",
        [BOUND_VECTOR] = "the vector units at their peak",
        [BOUND_HBM] = "each byte crossing HBM once",
        [BOUND_L2] = "each byte moving once, with L2 and HBM both at their peak",
    };
    const int64_t read_bytes = evidence_total(evidence, "distinct_input_bytes");
    const int64_t write_bytes = result_bytes(evidence);
    const double bytes_per_cycle =
        evidence->hbm_bytes_per_cycle +
        cell_real(table_field(&evidence->totals, 0, "l2_bytes_per_cycle"));
    const int64_t floors[] = {
        [BOUND_CUBE] =
            evidence_total(evidence, "peak_cube_cycles") / max_i64(1, evidence->cores[UNIT_CUBE]),
        [BOUND_VECTOR] = least_vector_cycles(evidence) / max_i64(1, evidence->cores[UNIT_VECTOR]),
        [BOUND_HBM] = least_hbm_cycles(evidence, read_bytes, write_bytes),
        [BOUND_L2] = (int64_t)((double)(read_bytes + write_bytes) / bytes_per_cycle),
    };
    Roofline roofline = {0};
    for (Bound roof = 0; roof < COUNT_OF(floors); roof++)
        if (floors[roof] > floors[roofline.roof])
            roofline.roof = roof;
    roofline.cycles = max_i64(1, floors[roofline.roof]);
    const double factor = (double)evidence->cycles / (double)roofline.cycles;
    roofline.sentence = sentence_printf("%sx the roofline of %s cycles (%s)",
                                        short_printf("%.*f", factor < 10 ? 2 : 0, factor).text,
                                        count_text(roofline.cycles).text, roofs[roofline.roof]);
    return roofline;
}
