#include "frontend/lua/hand/tasks.h"

#include "frontend/graph/rules/sticky.h"
#include "frontend/lua/hand/hand.h"
#include "frontend/lua/hand/slices.h"
#include "frontend/lua/runtime/args.h"
#include "frontend/lua/runtime/guard.h"
#include "frontend/lua/vocabulary/build.h"
#include "isa/fused.h"

#include <inttypes.h>
#include <xxhash.h>

#define ROUTINE_METATABLE "routine"

enum { STEPS_PER_TASK = 60, STEPS_PER_ENTRY = 10, MAX_TASK_ARGUMENTS = 4096 };

// Its Lua user values are its name and its function.
typedef struct {
    uint32_t serial;
    CoreKind core_kind;
} RoutineObject;

enum { USER_VALUE_NAME = 1, USER_VALUE_FUNCTION = 2 };

// routine(name, kind, function) returns an object that tasks can run.
static int routine(lua_State *lua)
{
    arg_count(lua, "routine", 3);
    arg_string(lua, 1, "a routine's name");
    const size_t kind =
        arg_choice(lua, 2, "a routine's kind of core", core_kind_names, CORE_KIND_COUNT);
    if (!lua_isfunction(lua, 3))
        arg_refuse(lua, 3, "a routine's body", "a function");
    *(RoutineObject *)lua_newuserdatauv(lua, sizeof(RoutineObject), 2) =
        (RoutineObject){++hand_of(lua)->serials, (CoreKind)kind};
    luaL_setmetatable(lua, ROUTINE_METATABLE);
    lua_pushvalue(lua, 1);
    lua_setiuservalue(lua, -2, USER_VALUE_NAME);
    lua_pushvalue(lua, 3);
    lua_setiuservalue(lua, -2, USER_VALUE_FUNCTION);
    return 1;
}

static void append_to_key(Hand *hand, const void *bytes, size_t size_bytes)
{
    text_append(&hand->key, bytes, size_bytes);
}

static void describe_constant(lua_State *lua, Hand *hand)
{
    size_t length = 0;
    const char *text = lua_type(lua, -1) == LUA_TSTRING ? lua_tolstring(lua, -1, &length) : "";
    const int64_t header[] = {lua_type(lua, -1), lua_isinteger(lua, -1), lua_toboolean(lua, -1),
                              lua_tointeger(lua, -1), (int64_t)length};
    const double number = lua_tonumber(lua, -1);
    script_charge(lua, (int64_t)length);
    append_to_key(hand, header, sizeof header);
    append_to_key(hand, &number, sizeof number);
    append_to_key(hand, text, length);
}

// Replaces the slice on top of the stack by what the routine's function will see of it.
static void bind_slice(lua_State *lua, Hand *hand, uint32_t trace_serial)
{
    Slice slice = arg_slice(lua, -1, "a task's argument, unless a number, string or boolean,");
    const int64_t header[] = {LUA_TUSERDATA, slice.dtype, slice.nz, slice.shape.rank};
    const size_t axes_bytes = (size_t)slice.shape.rank * sizeof(int64_t);
    append_to_key(hand, header, sizeof header);
    append_to_key(hand, slice.shape.extent, axes_bytes);
    append_to_key(hand, slice.stride_bytes, axes_bytes);
    VEC_PUSH(&hand->args, (Argument){slice.source, slice.address});
    slice.owner = trace_serial;
    slice.source = (uint32_t)hand->args.count - 1;
    slice.address = 0;
    lua_pop(lua, 1);
    push_slice(lua, &slice);
}

// Pushes the arguments of the routine's function, and returns how many.
static int push_arguments(lua_State *lua, Hand *hand, int list, uint32_t trace_serial)
{
    if (!lua_istable(lua, list) || lua_rawlen(lua, list) > MAX_TASK_ARGUMENTS)
        arg_refuse(lua, list, "a task's arguments",
                   "a list of at most 4096 tensors, slices and numbers");
    const int count = (int)lua_rawlen(lua, list);
    luaL_checkstack(lua, count + LUA_MINSTACK, NULL);
    script_charge(lua, STEPS_PER_TASK + STEPS_PER_ENTRY * count);
    hand->args.count = 0;
    for (int i = 1; i <= count; i++) {
        const int type = lua_rawgeti(lua, list, i);
        if (type == LUA_TNUMBER || type == LUA_TSTRING || type == LUA_TBOOLEAN)
            describe_constant(lua, hand);
        else
            bind_slice(lua, hand, trace_serial);
    }
    return count;
}

// Equal routines are stored once, even if different routine objects made them.
static uint32_t store_routine(Program *program, Hand *hand, const char *name)
{
    const OpenRoutine *open = &hand->open;
    const Routine made = {.name = name,
                          .core_kind = open->core_kind,
                          .arg_count = (uint32_t)hand->args.count,
                          .signal_count = open->signal_count,
                          .instr_count = (uint32_t)open->instrs.count,
                          .buffer_count = (uint32_t)open->buffers.count,
                          .instrs = open->instrs.items,
                          .buffers = open->buffers.items};
    const XXH128_hash_t hash = XXH3_128bits(made.instrs, made.instr_count * sizeof(Instr));
    const uint64_t key[] = {hash.low64, hash.high64, made.core_kind, made.arg_count};
    uint32_t *index = map_entry(&hand->contents, key, sizeof key);
    if (*index == NO_INDEX)
        *index = program_add_routine(program, &made);
    return *index;
}

// The routine object is argument 1 and the list of its arguments is 2.
static uint32_t find_or_trace(lua_State *lua, Hand *hand, const RoutineObject *object)
{
    const uint32_t trace_serial = ++hand->serials;
    hand->key.count = 0;
    append_to_key(hand, &object->serial, sizeof object->serial);
    lua_getiuservalue(lua, 1, USER_VALUE_FUNCTION);
    const int count = push_arguments(lua, hand, 2, trace_serial);
    const uint32_t known = map_get(&hand->traces, hand->key.items, hand->key.count);
    if (known != NO_INDEX)
        return known;

    OpenRoutine *open = &hand->open;
    open->serial = trace_serial;
    open->core_kind = object->core_kind;
    open->signal_count = 0;
    open->instrs.count = open->buffers.count = 0;
    lua_call(lua, count, 0);
    open->serial = 0;
    lua_getiuservalue(lua, 1, USER_VALUE_NAME);
    const uint32_t index = store_routine(hand->program, hand, lua_tostring(lua, -1));
    return *map_entry(&hand->traces, hand->key.items, hand->key.count) = index;
}

// Reads the entry of `after` on top of the stack, which is a task or {task, signal}.
static Dependency read_dependency(lua_State *lua, const Program *program)
{
    int64_t pair[2] = {0};
    if (!lua_istable(lua, -1))
        pair[0] = arg_integer(lua, -1, "an entry of after");
    else if (arg_integers(lua, -1, "{task, signal}", pair, 2) != 2 || pair[1] < 1 ||
             pair[1] > UINT32_MAX)
        script_fail(lua, "to wait for a signal, give {task, signal}; signals count from 1");
    if (pair[0] < 0 || (uint64_t)pair[0] >= program->tasks.count)
        script_fail(lua, "after names task %" PRId64 ", which no earlier call of task has returned",
                    pair[0]);
    return (Dependency){(uint32_t)pair[0], (uint32_t)pair[1]};
}

// A fused task ends when all of its parts have.
static void add_dependency(lua_State *lua, Hand *hand)
{
    const Dependency dep = read_dependency(lua, hand->program);
    const FusedTask *fused = dep.signal ? NULL : program_fused_task(hand->program, dep.task);
    if (!fused) {
        VEC_PUSH(&hand->deps, dep);
        return;
    }
    script_charge(lua, STEPS_PER_ENTRY * (int64_t)fused->part_count);
    for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++)
        VEC_PUSH(&hand->deps, (Dependency){part, 0});
}

// The list may have holes, as in {previous_a, previous_b} when one of them is nil.
static void read_dependencies(lua_State *lua, Hand *hand, int after)
{
    hand->deps.count = 0;
    if (lua_isnil(lua, after))
        return;
    if (lua_isinteger(lua, after)) {
        lua_pushvalue(lua, after);
        add_dependency(lua, hand);
        return;
    }
    if (!lua_istable(lua, after))
        arg_refuse(lua, after, "after", "a task or a list of tasks");
    for (lua_pushnil(lua); lua_next(lua, after); lua_pop(lua, 1)) {
        if (!lua_isinteger(lua, -2))
            arg_refuse(lua, -2, "a key of after", "a position in a list");
        script_charge(lua, STEPS_PER_ENTRY);
        if (lua_toboolean(lua, -1))
            add_dependency(lua, hand);
    }
}

static uint32_t read_core(lua_State *lua, Hand *hand, int index, CoreKind kind)
{
    const Program *program = hand->program;
    const int64_t cores = program->chip.cores[kind];
    if (lua_isnil(lua, index))
        return program->scheduler == SCHED_STATIC ? (uint32_t)(hand->next_core[kind]++ % cores)
                                                  : NO_INDEX;
    const int64_t core = arg_integer(lua, index, "core");
    if (core < 0 || core >= cores)
        script_fail(lua, "there is no %s core %" PRId64 ": the chip has 0 to %" PRId64,
                    core_kind_names[kind], core, cores - 1);
    return (uint32_t)core;
}

// Any number of calls to submit() between two tasks end one stitch window.
static uint32_t next_window(Hand *hand, const Build *build)
{
    const bool submitted = hand->submits_seen != build->submit_count;
    hand->submits_seen = build->submit_count;
    return hand->program->tasks.count ? VEC_LAST(&hand->program->tasks).window + submitted : 0;
}

// task(routine, arguments, {core=, after=}) returns the task's number.
static int task(lua_State *lua)
{
    static const char *const keys[] = {"core", "after"};
    arg_count(lua, "task", 3);
    Hand *hand = active_hand(lua);
    if (hand->open.serial)
        script_fail(lua, "a routine's function holds instructions, and cannot start a task");
    const RoutineObject *object = luaL_testudata(lua, 1, ROUTINE_METATABLE);
    if (!object)
        arg_refuse(lua, 1, "what a task runs", "the result of routine(name, kind, function)");
    const int core = arg_fields(lua, 3, "task", keys, COUNT_OF(keys)), after = core + 1;

    Task made = {.routine = find_or_trace(lua, hand, object)};
    made.window = next_window(hand, build_of(lua));
    made.core = read_core(lua, hand, core, object->core_kind);
    if (!hand->is_fusing)
        read_dependencies(lua, hand, after);
    else if (!lua_isnil(lua, after))
        script_fail(lua, "the parts of a fused task start together: give after to fuse, and order "
                         "the parts with cross_set and cross_wait");
    made.dep_count = (uint32_t)hand->deps.count;
    made.site = program_site(hand->program, script_site(lua));
    made.label = program_label(hand->program, builder_current_label(build_of(lua)->builder));
    lua_pushinteger(lua,
                    program_add_task(hand->program, &made, hand->args.items, hand->deps.items));
    script_require(lua, program_fits_host(hand->program, program_site_at(hand->program, made.site),
                                          &script_of(lua)->error));
    return 1;
}

// fuse(function, {after=}) makes one fused task of the tasks that the function starts. It returns
// the number of the first, or nothing if there is none.
static int fuse(lua_State *lua)
{
    static const char *const keys[] = {"after"};
    arg_count(lua, "fuse", 2);
    Hand *hand = active_hand(lua);
    if (hand->open.serial || hand->is_fusing)
        script_fail(lua, "fuse cannot be called within %s",
                    hand->open.serial ? "a routine's function" : "another fuse");
    if (!lua_isfunction(lua, 1))
        arg_refuse(lua, 1, "what fuse runs", "a function that starts a task on each core");
    read_dependencies(lua, hand, arg_fields(lua, 2, "fuse", keys, COUNT_OF(keys)));

    Program *program = hand->program;
    const uint32_t first = (uint32_t)program->tasks.count;
    hand->is_fusing = true;
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 0);
    hand->is_fusing = false;
    if (program->tasks.count == first)
        return 0;
    VEC_PUSH(&program->fused, (FusedTask){first, (uint32_t)program->tasks.count - first});
    lua_pushinteger(lua, first);
    return 1;
}

void open_task_vocabulary(lua_State *lua)
{
    lua_register(lua, "routine", routine);
    lua_register(lua, "task", task);
    lua_register(lua, "fuse", fuse);
    luaL_newmetatable(lua, ROUTINE_METATABLE);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 1);
}
