// After follow_pypto, tiles are read as PyPTO reads them, and settings may name the calls.
#include "frontend/graph/log.h"
#include "tests/frontend/graph/check.h"

static const char kernel[] = "cubesim calls 1\n"
                             "@ models/k.py 3\n"
                             "follow_pypto\n"
                             "option vec_nbuffer 2\n"
                             "input a fp32 [40,1000]\n"
                             "input b fp32 [1000,24]\n"
                             "@ models/k.py 5\n"
                             "vec_tile 4x16x128\n"
                             "@ models/k.py 6\n"
                             "cube_tile 16x64x128x256x128x128 split_k=true\n"
                             "matmul %0 %1\n"
                             "exp %2\n"
                             "label late\n"
                             "sqrt %3\n"
                             "@ models/k.py 9\n"
                             "vec_tile 8x8\n"
                             "option vec_nbuffer 5\n"
                             "abs %4\n";

static void add_notice(void *found, const char *text)
{
    text_printf(found, "%s. ", text);
}

// After any notices, each op gives its label, its tile, and its split of K or its vec_nbuffer.
static void expect_tunings(Aim aim, const char *assignment, const char *expected)
{
    Text found = {0};
    Diag diag = {.notice = add_notice, .context = &found};
    Settings settings = {0};
    cr_assert(!assignment || settings_assign(&settings, assignment, NO_SITE, &diag));
    const BuildRequest request = {
        .chip = &(Chip){.hbm_bytes = GIB}, .settings = &settings, .aim = aim};
    Builder *builder = builder_new("k", &request, &diag);
    log_replay(kernel, "k.calls", builder, &diag);
    Graph *graph = builder_finish(builder);
    for (size_t i = 0; graph && i < graph->nodes.count; i++) {
        const Node *node = &graph->nodes.items[i];
        const Tuning *tuning = node->tuning;
        if (node->kind == NODE_MATMUL)
            text_printf(&found, "%s %s %d; ", tuning->label,
                        cube_tile_text(&tuning->cube_tile).text, (int)node->matmul.split_k);
        else if (node_is_op(node))
            text_printf(&found, "%s %s %d; ", tuning->label, vec_tile_text(&tuning->vec_tile).text,
                        (int)tuning->option[OPTION_VEC_NBUFFER]);
    }
    expect_contains(graph ? found.items : diag.message, expected);
    VEC_FREE(&found);
    graph_free(graph);
    settings_free(&settings);
}

Test(pypto, tiles_line_up_from_the_front_and_are_cut_to_the_matrix)
{
    expect_tunings(AIM_RUN, NULL,
                   "k:6 16x16x128x256x32x32 4; k:5 4x16 2; late 4x16 2; late 8x8 5; ");
}

Test(pypto, a_setting_names_a_call_by_its_place_whatever_the_labels)
{
    expect_tunings(AIM_RUN, "vec_tile.k:5=2x8x1", "k:5 2x8 2; late 2x8 2; late 8x8 5; ");
    expect_tunings(AIM_RUN, "vec_tile.late=1x8", "k:5 4x16 2; late 1x8 2; late 1x8 5; ");
    expect_tunings(AIM_RUN, "opt.vec_nbuffer.k:3=7", "k:5 4x16 7; late 4x16 7; late 8x8 5; ");
    expect_tunings(AIM_RUN, "cube_tile.k:6=64x512x16", "k:6 48x512x16 2; ");
    expect_tunings(AIM_RUN, "vec_tile.k:7=1x8", "no label 'k:7'");
}

Test(pypto, a_tile_for_a_call_of_the_other_kind_draws_a_notice)
{
    expect_tunings(AIM_RUN, "cube_tile.k:9=16x16x16",
                   "sets a vec_tile; the first of the right kind is at k:6. k:6 16x16x128");
    expect_tunings(AIM_RUN, "vec_tile.k:6=1x8",
                   "sets a cube_tile; the first of the right kind is at k:5. ");
}

Test(pypto, a_search_keeps_to_what_pypto_can_say)
{
    expect_tunings(AIM_TUNE, NULL, "k:5 4x16 2; k:5 4x16 2; k:9 8x8 5; ");
    expect_tunings(AIM_RUN, "vec_tile=auto", "k:5 auto 2");
    expect_tunings(AIM_SWEEP, "vec_tile=auto", "PyPTO cannot say vec_tile=auto");
}
