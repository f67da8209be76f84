// Loading runs a kernel's file once, and copies out what its table declares.
#include "base/file.h"
#include "frontend/graph/overrides.h"
#include "frontend/lua/interpreter.h"
#include "frontend/lua/kernel.h"
#include "frontend/lua/launches/family.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/bundled.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/runtime/modules.h"

#include <ctype.h>

enum { MAX_SUMMARY_BYTES = 300, MAX_LITERAL_TOKENS = 1 << 20 };

typedef struct {
    Kernel *kernel;
    NameList reserved;
    Literal literal; // holds the value last read
    Text text;       // spells it
} Loading;

static bool is_sequence(lua_State *lua, int index)
{
    lua_Unsigned keys = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        keys++;
    return keys == lua_rawlen(lua, index);
}

static bool add_from_lua(Literal *literal, lua_State *lua, int index, int32_t depth)
{
    const int type = lua_type(lua, index);
    if (lua_isinteger(lua, index))
        VEC_PUSH(&literal->tokens,
                 (Token){.kind = TOKEN_INTEGER, .integer = lua_tointeger(lua, index)});
    else if (type == LUA_TNUMBER)
        VEC_PUSH(&literal->tokens, (Token){.kind = TOKEN_REAL, .real = lua_tonumber(lua, index)});
    else if (type == LUA_TBOOLEAN)
        VEC_PUSH(&literal->tokens,
                 (Token){.kind = TOKEN_BOOLEAN, .integer = lua_toboolean(lua, index)});
    else if (type == LUA_TSTRING && lua_rawlen(lua, index) < sizeof(ShortText))
        literal_add_word(literal, lua_tostring(lua, index));
    else if (type != LUA_TTABLE || depth == MAX_LITERAL_DEPTH || !is_sequence(lua, index))
        return false;
    if (type != LUA_TTABLE)
        return literal->tokens.count <= MAX_LITERAL_TOKENS;

    VEC_PUSH(&literal->tokens, (Token){.kind = TOKEN_OPEN});
    luaL_checkstack(lua, 3, NULL);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(lua, index); i++) {
        lua_rawgeti(lua, index, i);
        const bool ok = add_from_lua(literal, lua, lua_gettop(lua), depth + 1);
        lua_pop(lua, 1);
        if (!ok)
            return false;
    }
    VEC_PUSH(&literal->tokens, (Token){.kind = TOKEN_CLOSE});
    return literal->tokens.count <= MAX_LITERAL_TOKENS;
}

// Pops a value, and returns it as a setting's text, which lasts until the next call.
static const char *pop_as_text(lua_State *lua, Loading *loading, const char *name)
{
    literal_free(&loading->literal);
    if (!add_from_lua(&loading->literal, lua, lua_gettop(lua), 0))
        arg_refuse(lua, -1, short_printf("the value of '%s'", name).text,
                   "a number, a boolean, a short string or a list");
    script_charge(lua, (int64_t)loading->literal.tokens.count * (int64_t)sizeof(Token));
    literal_spell(&loading->literal, &loading->text);
    lua_pop(lua, 1);
    return text_string(&loading->text);
}

static bool is_reserved(const char *name, NameList reserved)
{
    for (size_t i = 0; i < reserved.count; i++) {
        const char *pattern = reserved.names[i];
        const size_t length = strlen(pattern);
        if (text_ends_with(pattern, "*") ? strncasecmp(name, pattern, length - 1) == 0
                                         : text_equal_any_case(name, pattern))
            return true;
    }
    return is_override_name(name) || text_equal(name, "case") || text_equal(name, "sched");
}

static void check_param_name(lua_State *lua, const char *name, NameList reserved)
{
    if (is_reserved(name, reserved))
        script_fail(lua,
                    "a parameter cannot be called '%s', which is the name of a setting, a carried "
                    "column or a metric; rename it",
                    name);
    bool plain = name[0] && !isdigit((unsigned char)name[0]);
    for (const char *c = name; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || *c == '_');
    if (!plain)
        script_fail(lua, "parameter '%s' needs a name of letters, digits and _", name);
}

static void read_params(lua_State *lua, int table, Loading *loading)
{
    Kernel *kernel = loading->kernel;
    size_t count = 0;
    const char **names = push_names(lua, table, "params", &count);
    for (size_t i = 0; i < count; i++) {
        check_param_name(lua, names[i], loading->reserved);
        lua_getfield(lua, table, names[i]);
        const char *text = arena_string(&kernel->arena, pop_as_text(lua, loading, names[i]));
        VEC_PUSH(&kernel->signature.params, (KernelParam){arena_string(&kernel->arena, names[i]),
                                                          literal_type(&loading->literal), text});
    }
}

static void read_cases(lua_State *lua, int table, Loading *loading)
{
    Kernel *kernel = loading->kernel;
    size_t case_count = 0, count = 0;
    const char **cases = push_names(lua, table, "cases", &case_count);
    const int top = lua_gettop(lua);
    for (size_t c = 0; c < case_count; c++, lua_settop(lua, top)) {
        VEC_PUSH(&kernel->signature.cases,
                 (KernelCase){.name = arena_string(&kernel->arena, cases[c])});
        lua_getfield(lua, table, cases[c]);
        const char **names =
            push_names(lua, top + 1, short_printf("case '%s'", cases[c]).text, &count);
        for (size_t i = 0; i < count; i++) {
            lua_getfield(lua, top + 1, names[i]);
            const char *text = pop_as_text(lua, loading, names[i]);
            settings_set(&VEC_LAST(&kernel->signature.cases).settings, names[i], text,
                         script_of(lua)->definition);
        }
    }
}

static void read_space(lua_State *lua, int table, Loading *loading)
{
    Kernel *kernel = loading->kernel;
    size_t name_count = 0;
    const char **names = push_names(lua, table, "space", &name_count);
    for (size_t n = 0; n < name_count; n++, lua_pop(lua, 1)) {
        if (lua_getfield(lua, table, names[n]) != LUA_TTABLE || lua_rawlen(lua, -1) == 0)
            arg_refuse(lua, -1, short_printf("'%s' in space", names[n]).text,
                       "a list of alternatives");
        const size_t count = lua_rawlen(lua, -1);
        script_charge(lua, (int64_t)count);
        const char **texts = ARENA_NEW(&kernel->arena, const char *, count);
        for (size_t i = 0; i < count; i++) {
            lua_rawgeti(lua, -1, (lua_Integer)i + 1);
            texts[i] = arena_string(&kernel->arena, pop_as_text(lua, loading, names[n]));
        }
        VEC_PUSH(&kernel->signature.space,
                 (KernelChoice){arena_string(&kernel->arena, names[n]), texts, count});
    }
}

static void read_definition(lua_State *lua, int definition, void *context)
{
    enum { PARAMS, CASES, BUILD, SCHED, SPACE, REFERENCE, LAUNCHES };
    static const char *const keys[] = {"params", "cases",     "build",   "sched",
                                       "space",  "reference", "launches"};
    Loading *loading = context;
    Kernel *kernel = loading->kernel;
    const int fields = arg_fields(lua, definition, "kernel", keys, COUNT_OF(keys));
    kernel->has_launches = lua_isnil(lua, fields + BUILD) && lua_isfunction(lua, fields + LAUNCHES);
    if (!kernel->has_launches && !lua_isnil(lua, fields + LAUNCHES))
        arg_refuse(lua, fields + LAUNCHES, "the kernel's launches", "a function in place of build");
    if (!kernel->has_launches && !lua_isfunction(lua, fields + BUILD))
        arg_refuse(lua, fields + BUILD, "the kernel's build", "a function");
    kernel->has_reference = !lua_isnil(lua, fields + REFERENCE);
    if (kernel->has_reference && !lua_isfunction(lua, fields + REFERENCE))
        arg_refuse(lua, fields + REFERENCE, "the kernel's reference", "a function");
    if (!lua_isnil(lua, fields + SCHED))
        kernel->signature.scheduler =
            (Scheduler)arg_choice(lua, fields + SCHED, "sched", scheduler_names, SCHED_COUNT);
    read_params(lua, fields + PARAMS, loading);
    read_cases(lua, fields + CASES, loading);
    read_space(lua, fields + SPACE, loading);
}

// Joins the lines of the opening comment, up to the end of its first sentence or paragraph.
static const char *first_sentence(const char *source, Arena *arena)
{
    Text joined = {0};
    const char *line = source;
    while (text_after(line, "--") && joined.count < MAX_SUMMARY_BYTES) {
        line += strspn(line, "-[");
        line += strspn(line, " \t");
        const size_t length = strcspn(line, "\n");
        if (length == 0 && joined.count > 0)
            break;
        text_printf(&joined, "%s%.*s", joined.count ? " " : "", (int)length, line);
        line += length + (line[length] == '\n');
    }
    const char *text = text_string(&joined), *stop = strstr(text, ". ");
    const char *sentence =
        arena_printf(arena, "%.*s", (int)(stop ? (size_t)(stop + 1 - text) : joined.count), text);
    VEC_FREE(&joined);
    return sentence;
}

static const char *stem_of(const char *file, Arena *arena)
{
    const char *slash = strrchr(file, '/'), *base = slash ? slash + 1 : file;
    const char *dot = strrchr(base, '.');
    return arena_printf(arena, "%.*s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
}

// Fills in a kernel that has only its sources, or frees it on an error.
static Kernel *complete(Kernel *kernel, NameList reserved, Diag *diag)
{
    kernel->signature.file = source_file(&kernel->sources.items[0]);
    kernel->signature.name = stem_of(kernel->signature.file, &kernel->arena);
    kernel->signature.summary = first_sentence(kernel->sources.items[0].text, &kernel->arena);
    Interpreter interpreter = {.script = {.sources = &kernel->sources,
                                          .arena = &kernel->arena,
                                          .loaded = &kernel->sources,
                                          .from_store = kernel->from_store,
                                          .quiet = true}};
    Loading loading = {.kernel = kernel, .reserved = reserved};
    const bool ok = interpret(&interpreter, read_definition, &loading, diag);
    literal_free(&loading.literal);
    VEC_FREE(&loading.text);
    if (!ok)
        kernel_free(kernel);
    return ok ? kernel : NULL;
}

NameList bundled_kernel_names(Arena *arena)
{
    VEC(const char *) names = {0};
    ShortText name;
    for (size_t cursor = 0; bundled_next(BUNDLED_KERNEL, &cursor, &name);)
        VEC_PUSH(&names, arena_string(arena, name.text));
    const NameList list = {arena_copy(arena, names.items, names.count, sizeof *names.items),
                           names.count};
    VEC_FREE(&names);
    return list;
}

static bool add_bundled(Kernel *kernel, const char *name, Diag *diag)
{
    const NameList bundled = bundled_kernel_names(&kernel->arena);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < bundled.count; i++) {
        if (text_equal(name, bundled.names[i])) {
            sources_add(&kernel->sources, &kernel->arena,
                        short_printf(BUNDLED_PREFIX "%s.lua", name).text, bundled_text(name));
            return true;
        }
        suggestion_offer(&suggestion, bundled.names[i]);
    }
    diag_invalid(
        diag, NO_SITE,
        "'%s' is no bundled kernel (`cubesim list kernels` names them), and no .lua or .casm file, "
        "or model's config.json",
        name);
    return suggestion_append(&suggestion, diag);
}

static bool add_file(Kernel *kernel, const char *path, Diag *diag)
{
    Text text = {0};
    const bool ok = file_read_text(path, "kernel file", MAX_KERNEL_FILE_BYTES, &text, diag);
    if (ok)
        sources_add(&kernel->sources, &kernel->arena, path, text_string(&text));
    VEC_FREE(&text);
    return ok;
}

Kernel *kernel_load(const char *name_or_path, NameList reserved, Diag *diag)
{
    Kernel *kernel = MEM_NEW(Kernel, 1);
    const bool is_path = strpbrk(name_or_path, "/.") != NULL;
    if (is_path ? add_file(kernel, name_or_path, diag) : add_bundled(kernel, name_or_path, diag))
        return complete(kernel, reserved, diag);
    kernel_free(kernel);
    return NULL;
}

Kernel *kernel_load_model(const char *config_path, NameList reserved, Diag *diag)
{
    Kernel *kernel = MEM_NEW(Kernel, 1);
    if (read_model_sources(config_path, &kernel->sources, &kernel->arena, diag))
        return complete(kernel, reserved, diag);
    kernel_free(kernel);
    return NULL;
}

Kernel *kernel_load_sources(const KernelSource *sources, size_t count, NameList reserved,
                            Diag *diag)
{
    if (count == 0) {
        diag_invalid(diag, NO_SITE, "there is no kernel text to load");
        return NULL;
    }
    Kernel *kernel = MEM_NEW(Kernel, 1);
    kernel->from_store = true;
    for (size_t i = 0; i < count; i++)
        sources_add(&kernel->sources, &kernel->arena, sources[i].name, sources[i].text);
    return complete(kernel, reserved, diag);
}

void kernel_free(Kernel *kernel)
{
    if (!kernel)
        return;
    signature_free(&kernel->signature);
    VEC_FREE(&kernel->sources);
    arena_free(&kernel->arena);
    free(kernel);
}
