// A log of builder calls (frontend/graph/log.h): what is stored of a graph that was built in C.
#include "base/file.h"
#include "driver/run/source/function.h"
#include "driver/run/source/kinds.h"
#include "frontend/graph/log.h"

enum { CALLS_LIMIT_BYTES = GIB };

typedef struct {
    Source source;
    Signature signature;
    char *path, *name; // the name is the path without its extension
    Text text;
    KernelSources quoted; // These are files that the log's sites name, which reports quote.
    Arena arena;
} CallsSource;

static bool replay(void *context, Builder *builder, Diag *diag)
{
    const CallsSource *calls = context;
    return log_replay(text_string(&calls->text), calls->path, builder, diag);
}

static bool trace(Source *source, const BuildRequest *request, KernelTrace *traced, Diag *diag)
{
    CallsSource *calls = (CallsSource *)source;
    traced->graph = make_graph(calls->name, replay, calls, request, diag);
    VEC_PUSH(&traced->sources, (KernelSource){calls->path, text_string(&calls->text)});
    VEC_EACH (file, &calls->quoted)
        VEC_PUSH(&traced->sources, *file);
    return traced->graph != NULL;
}

static void print(const Source *source, FILE *out)
{
    fputs(text_string(&((const CallsSource *)source)->text), out);
}

static void release(Source *source)
{
    CallsSource *calls = (CallsSource *)source;
    VEC_FREE(&calls->text);
    VEC_FREE(&calls->quoted);
    arena_free(&calls->arena);
    free(calls->path);
    free(calls->name);
}

static const SourceKind calls_kind = {
    .resolve = resolve_by_signature, .trace = trace, .print = print, .release = release};

static CallsSource *calls_source_new(const char *path)
{
    CallsSource *calls = MEM_NEW(CallsSource, 1);
    calls->path = mem_string(path);
    calls->name = mem_printf("%.*s", (int)(strlen(path) - strlen(CALLS_EXTENSION)), path);
    calls->signature = bare_signature(calls->name);
    calls->source =
        (Source){.kind = &calls_kind, .signature = &calls->signature, .comment_mark = "#"};
    return calls;
}

Source *calls_source_read(const char *path, Diag *diag)
{
    CallsSource *calls = calls_source_new(path);
    if (file_read_text(path, "log of calls", CALLS_LIMIT_BYTES, &calls->text, diag))
        return &calls->source;
    source_free(&calls->source);
    return NULL;
}

Source *calls_source_restore(const KernelSources *texts, Diag *diag)
{
    (void)diag;
    CallsSource *calls = calls_source_new(texts->items[0].name);
    text_append(&calls->text, texts->items[0].text, strlen(texts->items[0].text));
    for (size_t i = 1; i < texts->count; i++)
        VEC_PUSH(&calls->quoted, (KernelSource){arena_string(&calls->arena, texts->items[i].name),
                                                arena_string(&calls->arena, texts->items[i].text)});
    return &calls->source;
}
