#include "reports/compare/standings.h"

// A parameter that is a word, such as `op` or `causal`, may change the mathematics and no tensor's
// shape. One that can be `auto` does not, nor does a setting that says where or how a kernel runs.
#define WORDS_SQL                                                                                 \
    "SELECT name FROM sweep_cells JOIN ran USING (sweep_id, position) WHERE name NOT GLOB '*.*' " \
    "AND name NOT IN"                                                                             \
    " ('kernel', 'chip', 'sched', 'l2', 'tiling', 'cube_tile', 'vec_tile', 'all_layers')"         \
    " GROUP BY name HAVING max(value GLOB '[A-Za-z]*') AND NOT max(value = 'auto')"

// Runs solve the same problem if this is the same: the kernel and its case, the types of what goes
// in and comes out, the integers that shaped the program, such as the lengths of sequences, and
// those words. A model's tensors do not show its step's size, so its settings must.
#define PROBLEM_SQL                                                                              \
    "json_array(kernel, \"case\","                                                               \
    " (SELECT group_concat(type) FROM (SELECT tensor || ' ' || dtype || shape AS type FROM "     \
    "tensors"                                                                                    \
    "  WHERE run_id = id AND role IN ('input', 'output', 'inout') ORDER BY tensor)),"            \
    " (SELECT group_concat(data) FROM (SELECT coalesce(hash, hex(contents)) AS data FROM inputs" \
    "  WHERE run_id = id ORDER BY tensor)),"                                                     \
    " (SELECT group_concat(value) FROM (SELECT value FROM settings WHERE run_id = id"            \
    "  AND (name IN words OR name IN ('batch', 'context', 'tokens')"                             \
    "   AND EXISTS (SELECT * FROM operators WHERE run_id = id)) ORDER BY name)))"

static const char standings_sql[] =
    "WITH ran AS (SELECT * FROM sweep_rows"
    "  WHERE sweep_id = ?1 AND position % ?3 = ?2 AND status = 'ok'),"
    " words AS MATERIALIZED (" WORDS_SQL "),"
    " described AS MATERIALIZED (SELECT position, id, time_us,"
    "  iif((SELECT kind FROM sweeps WHERE sweeps.id = ?1) = 'tune', '', " PROBLEM_SQL ") AS text"
    "  FROM ran JOIN runs ON id = ran.run_id JOIN metrics USING (run_id)),"
    " ranked AS (SELECT position, id, min(position) OVER rivals AS first,"
    "  row_number() OVER (rivals ORDER BY time_us, position) AS place,"
    "  min(time_us) OVER rivals AS best_us FROM described WINDOW rivals AS (PARTITION BY text))"
    " SELECT * FROM (SELECT position, id, dense_rank() OVER (ORDER BY first) AS problem, place,"
    "  best_us, sum(place = 1) OVER () FROM ranked ORDER BY place, first LIMIT ?4)"
    " ORDER BY problem, place";

Query standings_open(Store *store, int64_t sweep_id, Shard shard, int64_t limit, Diag *diag)
{
    return query_open(store, standings_sql,
                      CELLS(integer_cell(sweep_id), integer_cell(shard.index),
                            integer_cell(shard.count), integer_cell(limit)),
                      diag);
}
