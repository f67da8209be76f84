// A kernel written in Lua, with the modules that it requires, and a model's configuration.
#include "driver/run/source/kinds.h"

typedef struct {
    Source source;
    Kernel *kernel;
    bool is_borrowed;
} LuaSource;

static bool trace(Source *source, const BuildRequest *request, KernelTrace *traced, Diag *diag)
{
    return kernel_trace(((LuaSource *)source)->kernel, request, traced, diag);
}

// A comment that lists the parameters and cases goes before the text.
static void print(const Source *source, FILE *out)
{
    const Signature *kernel = source->signature;
    Text line = {0};
    fprintf(out, "-- %s: %s\n--\n-- Defaults:\n", kernel->name, kernel->summary);
    fprintf(out, "--   sched=%s\n", scheduler_names[kernel->scheduler]);
    VEC_EACH (param, &kernel->params) {
        text_printf(&line, "  %s=%s", param->name, param->text);
        print_comment(source, &line, out);
    }
    if (kernel->cases.count)
        fputs("-- Cases:\n", out);
    VEC_EACH (named, &kernel->cases) {
        text_printf(&line, "  %s:", named->name);
        VEC_EACH (setting, &named->settings.list)
            text_printf(&line, " %s=%s", setting->name, setting->text);
        print_comment(source, &line, out);
    }
    fprintf(out, "\n%s", ((const LuaSource *)source)->kernel->sources.items[0].text);
}

static void release(Source *source)
{
    LuaSource *lua = (LuaSource *)source;
    if (!lua->is_borrowed)
        kernel_free(lua->kernel);
}

static Source *borrow(const Source *source)
{
    LuaSource *lua = MEM_NEW(LuaSource, 1);
    *lua = *(const LuaSource *)source;
    lua->is_borrowed = true;
    return &lua->source;
}

static const SourceKind lua_kind = {.resolve = resolve_by_signature,
                                    .trace = trace,
                                    .print = print,
                                    .release = release,
                                    .borrow = borrow};

// Takes over the kernel, which is NULL if it did not load.
static Source *lua_source_of(Kernel *kernel)
{
    if (!kernel)
        return NULL;
    LuaSource *lua = MEM_NEW(LuaSource, 1);
    lua->kernel = kernel;
    lua->source = (Source){.kind = &lua_kind,
                           .signature = &kernel->signature,
                           .comment_mark = "--",
                           .why_no_graph = "this hand-scheduled kernel has no `reference`",
                           .is_script = true,
                           .is_sequence = kernel->has_launches};
    return &lua->source;
}

Source *lua_source_read(const char *name, Diag *diag)
{
    Arena arena = {0};
    Kernel *kernel = kernel_load(name, reserved_names(&arena), diag);
    arena_free(&arena);
    return lua_source_of(kernel);
}

Source *model_source_read(const char *config_path, Diag *diag)
{
    Arena arena = {0};
    Kernel *kernel = kernel_load_model(config_path, reserved_names(&arena), diag);
    arena_free(&arena);
    return lua_source_of(kernel);
}

Source *lua_source_restore(const KernelSources *texts, Diag *diag)
{
    Arena arena = {0};
    Kernel *kernel = kernel_load_sources(texts->items, texts->count, reserved_names(&arena), diag);
    arena_free(&arena);
    return lua_source_of(kernel);
}
