#include "frontend/graph/log.h"

#include "frontend/graph/call_text.h"
#include "frontend/graph/ops.h"

#include <inttypes.h>

typedef struct {
    Builder *builder;
    Diag *diag;
    Site place;        // in the log
    VEC(Value) values; // by serial
    Text line, result;
    Arena arena; // holds the lists and data of one call
} Replay;

static bool refuse_word(const Replay *replay, const char *word, const char *problem)
{
    return diag_invalid(replay->diag, replay->place, "'%.60s' %s", word, problem);
}

static bool read_value(const Replay *replay, const char *word, Value *value)
{
    int64_t serial = 0;
    if (*word != '%' || !parse_integer(word + 1, &serial) || serial < 0 ||
        (size_t)serial >= replay->values.count)
        return refuse_word(replay, word, "is no value of an earlier call");
    *value = replay->values.items[serial];
    return true;
}

static bool read_values(Replay *replay, char *list, Arg *arg)
{
    size_t count = *list != '\0';
    for (const char *comma = strchr(list, ','); comma; comma = strchr(comma + 1, ','))
        count++;
    Value *values = ARENA_NEW(&replay->arena, Value, count);
    *arg = (Arg){ARG_VALUES, .values = {values, count}};
    for (size_t i = 0; i < count; i++)
        if (!read_value(replay, strsep(&list, ","), &values[i]))
            return false;
    return true;
}

static bool read_arg(Replay *replay, Call *call, uint32_t position, char *word)
{
    const OpParam *param = &call->op->params[position];
    Arg *arg = &call->args[position];
    if (text_equal(word, "_"))
        return true;
    if (!word_unescape(word))
        return refuse_word(replay, word, "has a malformed escape");
    if (param->type == ARG_VALUES)
        return read_values(replay, word, arg);
    if (param->type != ARG_VALUE && (param->type != ARG_OPERAND || *word != '%'))
        return arg_parse(call->op, param, word, arg, &replay->arena, replay->place, replay->diag);
    arg->type = param->type;
    return read_value(replay, word, &arg->value);
}

// Leaves `*words` at the results, or NULL if the line has none.
static bool read_args(Replay *replay, Call *call, char **words)
{
    uint32_t next = 0;
    for (char *word = strsep(words, " "); word && !text_equal(word, "->");
         word = strsep(words, " ")) {
        char *text = word;
        const uint32_t position =
            strchr(word, '=') ? op_find_param(call->op, strsep(&text, "=")) : next++;
        if (position == NO_INDEX || !call->op->params[position].name)
            return refuse_word(replay, word, "is no argument of this op");
        if (!read_arg(replay, call, position, text))
            return false;
    }
    return true;
}

static bool check_steering(Replay *replay, const OpInfo *op, const Arg *result, const char *logged)
{
    replay->result.count = 0;
    arg_print(result, &replay->result);
    return text_equal(text_string(&replay->result), logged) ||
           diag_invalid(replay->diag, builder_site(replay->builder),
                        "%s gives %s, but gave %.60s when this graph was recorded, and the graph "
                        "holds only for that; keep the stored run's inputs, seed and chip, or run "
                        "the program that built it again",
                        op->name, text_string(&replay->result), logged);
}

static bool replay_call(Replay *replay, const char *name, char *words)
{
    const OpInfo *op = op_require(name, replay->place, replay->diag);
    if (!op)
        return false;
    Call call;
    call_start(&call, op);
    if (!read_args(replay, &call, &words))
        return false;
    const Results results = builder_call(replay->builder, &call);
    arena_free(&replay->arena);
    for (size_t i = 0; i < MAX_OP_RESULTS; i++)
        if (results.items[i].type == ARG_VALUE)
            VEC_PUSH(&replay->values, results.items[i].value);
    return diag_ok(replay->diag) &&
           (!op->steers || check_steering(replay, op, results.items, words ? words : "_"));
}

static bool replay_site(Replay *replay, char *words)
{
    char *file = strsep(&words, " ");
    int64_t line = 0;
    if (!words || !word_unescape(file) || !parse_integer(words, &line) || line < 0 ||
        line > UINT32_MAX)
        return diag_invalid(replay->diag, replay->place, "@ takes a file and a line");
    builder_set_site(replay->builder, (Site){*file ? file : NULL, (uint32_t)line});
    return true;
}

static bool check_heading(const Replay *replay, const char *line)
{
    const char *rest = text_after(line, LOG_HEADING);
    int64_t version = 0;
    if (!rest || !parse_integer(rest, &version) || version < 1)
        return diag_invalid(replay->diag, replay->place,
                            "this is no log of calls, which starts with '" LOG_HEADING " %d'",
                            LOG_VERSION);
    return version <= LOG_VERSION || diag_invalid(replay->diag, replay->place,
                                                  "the log has version %" PRId64
                                                  ", and this cubesim reads up to %d; upgrade it",
                                                  version, LOG_VERSION);
}

static bool replay_line(Replay *replay, char *words)
{
    if (replay->place.line == 1)
        return check_heading(replay, words);
    const char *first = strsep(&words, " ");
    return !*first || *first == '#' ||
           (text_equal(first, "@") ? replay_site(replay, words)
                                   : replay_call(replay, first, words));
}

bool log_replay(const char *text, const char *name, Builder *builder, Diag *diag)
{
    Replay replay = {.builder = builder, .diag = diag, .place = {name, 0}};
    do {
        const size_t length = strcspn(text, "\n");
        replay.place.line++;
        replay.line.count = 0;
        size_t kept = length;
        while (kept && (text[kept - 1] == ' ' || text[kept - 1] == '\t'))
            kept--;
        text_append(&replay.line, text, kept);
        text += length + (text[length] != '\0');
    } while (replay_line(&replay, replay.line.items) && *text);
    VEC_FREE(&replay.values);
    VEC_FREE(&replay.line);
    VEC_FREE(&replay.result);
    arena_free(&replay.arena);
    return diag_ok(diag);
}
