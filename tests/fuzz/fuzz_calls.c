// A log of builder calls. Replaying one writes a log too, which must replay to itself.
#include "driver/run/setup.h"
#include "frontend/graph/log.h"
#include "tests/fuzz/harness.h"

static bool replay(const char *text, Text *log, Diag *diag)
{
    Chip chip;
    const bool loaded = chip_load(&chip, DEFAULT_CHIP, NULL, diag);
    assert(loaded);
    Builder *builder = builder_new("input", &(BuildRequest){.chip = &chip, .log = log}, diag);
    if (!log_replay(text, "input", builder, diag)) {
        builder_abandon(builder);
        return false;
    }
    graph_free(builder_finish(builder));
    return diag_ok(diag);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Text text = {0}, first = {0}, second = {0};
    if (input_text(bytes, size_bytes, &text) &&
        succeeded(replay(text_string(&text), &first, &diag), &diag)) {
        const bool replayed = replay(text_string(&first), &second, &diag);
        assert(replayed && text_equal(text_string(&first), text_string(&second)));
    }
    VEC_FREE(&text);
    VEC_FREE(&first);
    VEC_FREE(&second);
}
