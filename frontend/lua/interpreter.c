#include "frontend/lua/interpreter.h"

#include "frontend/lua/globals.h"
#include "frontend/lua/hand/instrs.h"
#include "frontend/lua/hand/slices.h"
#include "frontend/lua/hand/tasks.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/library.h"
#include "frontend/lua/runtime/modules.h"
#include "frontend/lua/runtime/state.h"
#include "frontend/lua/vocabulary/ops.h"

typedef struct {
    Interpreter *interpreter;
    DefinitionReader *read;
    void *context;
} Job;

static int define_kernel(lua_State *lua)
{
    if (!lua_istable(lua, 1))
        arg_refuse(lua, 1, "kernel's argument", "a table, as in kernel { build = ... }");
    Script *script = script_of(lua);
    const Site site = script_site(lua);
    if (text_equal(site.file, script->definition.file))
        script->definition.line = site.line;
    lua_settop(lua, 1);
    return 1;
}

static void open_language(lua_State *lua, Interpreter *interpreter)
{
    build_attach(lua, &interpreter->build);
    hand_attach(lua, &interpreter->hand);
    open_library(lua);
    open_require(lua);
    lua_register(lua, "kernel", define_kernel);
    open_op_vocabulary(lua);
    open_task_vocabulary(lua);
    open_slice_vocabulary(lua);
    open_instruction_vocabulary(lua);
    watch_globals(lua);
}

static int run_job(lua_State *lua)
{
    const Job *job = lua_touserdata(lua, 1);
    open_language(lua, job->interpreter);
    run_kernel_file(lua);
    if (!lua_istable(lua, -1))
        script_fail(lua, "the file returns %s; it must end with: return kernel { build = ... }",
                    describe_arg(lua, -1).text);
    job->read(lua, lua_gettop(lua), job->context);
    return 0;
}

bool interpret(Interpreter *interpreter, DefinitionReader *read, void *context, Diag *diag)
{
    script_open(&interpreter->script, diag);
    const bool ok =
        script_run(&interpreter->script, run_job, &(Job){interpreter, read, context}, diag);
    script_close(&interpreter->script);
    builder_abandon(interpreter->build.builder);
    hand_free(&interpreter->hand);
    if (!ok && strstr(diag->message, "number expected, got tensor"))
        diag_append(
            diag, "; Lua's math takes numbers: for tensors write exp(x), maximum(a, b) and so on");
    return ok;
}
