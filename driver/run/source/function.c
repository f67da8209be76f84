#include "driver/run/source/function.h"

#include "driver/run/source/kinds.h"

typedef struct {
    Source source;
    Signature signature;
    char *name;
    GraphMaker *make;
    void *context;
    Text log; // of the latest trace
} FunctionSource;

Graph *make_graph(const char *name, GraphMaker *make, void *context, const BuildRequest *request,
                  Diag *diag)
{
    Builder *builder = builder_new(name, request, diag);
    if (make(context, builder, diag))
        return builder_finish(builder);
    builder_abandon(builder);
    return NULL;
}

static bool trace(Source *source, const BuildRequest *request, KernelTrace *traced, Diag *diag)
{
    FunctionSource *function = (FunctionSource *)source;
    BuildRequest logged = *request;
    VEC_FREE(&function->log);
    logged.log = &function->log;
    traced->graph = make_graph(function->name, function->make, function->context, &logged, diag);
    const char *log_name = arena_printf(&traced->arena, "%s" CALLS_EXTENSION, function->name);
    VEC_PUSH(&traced->sources, (KernelSource){log_name, text_string(&function->log)});
    return traced->graph != NULL;
}

static void print(const Source *source, FILE *out)
{
    fputs(text_string(&((const FunctionSource *)source)->log), out);
}

static void release(Source *source)
{
    FunctionSource *function = (FunctionSource *)source;
    VEC_FREE(&function->log);
    free(function->name);
}

static const SourceKind function_kind = {
    .resolve = resolve_by_signature, .trace = trace, .print = print, .release = release};

Source *function_source_new(const char *name, GraphMaker *make, void *context)
{
    FunctionSource *function = MEM_NEW(FunctionSource, 1);
    function->name = mem_string(name);
    function->signature = bare_signature(function->name);
    function->make = make;
    function->context = context;
    function->source =
        (Source){.kind = &function_kind, .signature = &function->signature, .comment_mark = "#"};
    return &function->source;
}
