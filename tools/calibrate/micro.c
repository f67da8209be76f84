// These programs are timed and never verified: like the benchmarks that they repeat, they write
// over their own results and read what was never written.
#include "tools/calibrate/micro.h"

enum { REPEATS = 16, REPEAT_BYTES = 256, ROW_BYTES = 512 };

typedef VEC(Instr) Code;

static Operand matrix(Space space, DType dtype, int64_t address, int64_t row_bytes)
{
    return (Operand){.space = space,
                     .dtype = dtype,
                     .address = address,
                     .stride_bytes = {0, row_bytes, dtype_bytes(dtype)}};
}

static Operand nz_matrix(Space space, DType dtype, int64_t rows)
{
    int64_t strip_bytes = space == SPACE_L0C ? L0C_STRIP_COLS * dtype_bytes(dtype) : BLOCK_BYTES;
    return (Operand){.space = space,
                     .dtype = dtype,
                     .nz = true,
                     .stride_bytes = {0, strip_bytes, round_up(rows, FRACTAL_ROWS) * strip_bytes}};
}

static Program *new_program(const Chip *chip, int64_t tensor_bytes, CachePolicy cache)
{
    Program *program = program_new("microbenchmark", chip, SCHED_STATIC);
    program_add_tensor(program, &(Tensor){.name = "x",
                                          .type = {DTYPE_INT8, LAYOUT_ND, {1, {tensor_bytes}}},
                                          .role = ROLE_INOUT,
                                          .cache = cache});
    return program;
}

static uint32_t add_routine(Program *program, CoreKind kind, Code *code)
{
    Routine routine = {.name = "body",
                       .core_kind = kind,
                       .arg_count = 1,
                       .instr_count = (uint32_t)code->count,
                       .instrs = code->items};
    uint32_t index = program_add_routine(program, &routine);
    VEC_FREE(code);
    return index;
}

static void add_task(Program *program, uint32_t routine, int64_t core, int64_t offset_bytes)
{
    Task task = {.routine = routine,
                 .label = program_label(program, ""),
                 .site = program_site(program, NO_SITE),
                 .core = (uint32_t)core};
    program_add_task(program, &task, &(Argument){0, offset_bytes}, NULL);
}

// A loop repeats one instruction on one core.
typedef struct {
    Instr instr;
    bool isolated; // each waits for the end of the one before
    CachePolicy cache;
} Repetition;

static Program *loop_program(const Chip *chip, const Repetition *loop, int64_t count)
{
    Code code = {0};
    for (int64_t i = 0; i < count; i++) {
        VEC_PUSH(&code, loop->instr);
        if (loop->isolated)
            VEC_PUSH(&code, (Instr){.op = OP_BARRIER, .pipe = instr_pipe(&loop->instr)});
    }
    bool vector = loop->instr.dst.space == SPACE_UB || loop->instr.src[0].space == SPACE_UB;
    Program *program = new_program(chip, MIB, loop->cache);
    add_task(program, add_routine(program, vector ? CORE_VECTOR : CORE_CUBE, &code), 0, 0);
    return program;
}

// The difference between two lengths of loop leaves out the launch and the cold start.
static bool measure_loop(Measurement *measurement, Row row, const Chip *chip,
                         const Repetition *loop)
{
    measurement->measured = row_real(row, "cycles");
    measurement->repeats = REPEATS;
    measurement->program = loop_program(chip, loop, (int64_t)3 * REPEATS);
    measurement->shorter = loop_program(chip, loop, (int64_t)2 * REPEATS);
    return true;
}

static DType dtype_named(const char *name)
{
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (text_equal(dtype_names[dtype], name))
            return dtype;
    return DTYPE_INT32; // The row names no dtype.
}

typedef enum { ONE_SOURCE, TWO_SOURCES, WITH_NUMBER, NO_SOURCE, BY_BLOCK, SPREAD } Form;

// This lists the vendor's instructions that one of ours stands for.
static const struct {
    const char *name;
    Opcode op;
    Form form;
} vector_instrs[] = {
    {"vabs", OP_VABS, ONE_SOURCE},      {"vadd", OP_VADD, TWO_SOURCES},
    {"vadds", OP_VADD, WITH_NUMBER},    {"vbrcb", OP_VCOPY, SPREAD},
    {"vcadd", OP_VSUM, ONE_SOURCE},     {"vcgadd", OP_VSUM, BY_BLOCK},
    {"vcgmax", OP_VAMAX, BY_BLOCK},     {"vcmax", OP_VAMAX, ONE_SOURCE},
    {"vcmpv", OP_VLT, TWO_SOURCES},     {"vconv", OP_VCAST, ONE_SOURCE},
    {"vconvdeq", OP_VCAST, ONE_SOURCE}, {"vcopy", OP_VCOPY, ONE_SOURCE},
    {"vdiv", OP_VDIV, TWO_SOURCES},     {"vectordup", OP_VFILL, NO_SOURCE},
    {"vexp", OP_VEXP, ONE_SOURCE},      {"vgather", OP_VGATHER, ONE_SOURCE},
    {"vln", OP_VLN, ONE_SOURCE},        {"vmax", OP_VMAX, TWO_SOURCES},
    {"vmul", OP_VMUL, TWO_SOURCES},     {"vrelu", OP_VMAX, WITH_NUMBER},
    {"vrsqrt", OP_VRSQRT, ONE_SOURCE},  {"vsel", OP_VSELECT, TWO_SOURCES},
    {"vsqrt", OP_VSQRT, ONE_SOURCE},    {"vsub", OP_VSUB, TWO_SOURCES},
};

static Instr vector_instr(Row row, Opcode op, Form form)
{
    DType in = dtype_named(row_text(row, "dtype"));
    DType out = dtype_named(row_text(row, "out_dtype"));
    int64_t row_bytes = form == BY_BLOCK || form == SPREAD ? BLOCK_BYTES : REPEAT_BYTES;
    int64_t cols = row_bytes / max_i64(dtype_bytes(in), dtype_bytes(out));
    Instr instr = {
        .op = op,
        .extent = {1, row_integer(row, "repeat") * REPEAT_BYTES / row_bytes, cols},
        .dst = matrix(SPACE_UB, out, 0, cols * dtype_bytes(out)),
    };
    Operand number = {.space = SPACE_IMMEDIATE, .dtype = in};
    Operand *source = instr.src;
    if (op == OP_VSELECT)
        *source++ = matrix(SPACE_UB, DTYPE_INT8, (int64_t)96 * KIB, cols);
    source[0] = form == NO_SOURCE ? number
                                  : matrix(SPACE_UB, in, (int64_t)32 * KIB, cols * dtype_bytes(in));
    if (form == SPREAD)
        source[0].stride_bytes[DIM_COL] = 0;
    if (form == TWO_SOURCES)
        source[1] = matrix(SPACE_UB, in, (int64_t)64 * KIB, row_bytes);
    if (form == WITH_NUMBER)
        source[1] = number;
    return instr;
}

static Instr mmad_instr(Row row)
{
    DType dtype = dtype_named(row_text(row, "dtype"));
    int64_t m = row_integer(row, "m");
    int64_t k = row_integer(row, "k");
    return (Instr){
        .op = OP_MMAD,
        .extent = {m, k, row_integer(row, "n")},
        .dst = nz_matrix(SPACE_L0C, dtype_accumulator(dtype), m),
        .src = {nz_matrix(SPACE_L0A, dtype, m), nz_matrix(SPACE_L0B, dtype, k)},
    };
}

bool repeat_instr(Measurement *measurement, Row row, const Chip *chip)
{
    // The 910B3's table of mmads gives latencies, and all the others throughput.
    if (text_equal(row_text(row, "instr"), "mmad"))
        return measure_loop(
            measurement, row, chip,
            &(Repetition){mmad_instr(row), .isolated = text_equal(chip->name, "910B3")});
    for (size_t i = 0; i < COUNT_OF(vector_instrs); i++)
        if (text_equal(row_text(row, "instr"), vector_instrs[i].name))
            return measure_loop(measurement, row, chip,
                                &(Repetition){.instr = vector_instr(row, vector_instrs[i].op,
                                                                    vector_instrs[i].form)});
    return false;
}

// Curves that start with a round trip to L2 were timed one move at a time.
static const struct {
    const char *name;
    Space from, to;
    bool converts, isolated;
} paths[] = {
    {"gm_to_l0a", SPACE_GM, SPACE_L0A, false, true},
    {"gm_to_l0b", SPACE_GM, SPACE_L0B, false, true},
    {"gm_to_l1", SPACE_GM, SPACE_L1, false, true},
    {"gm_to_l1_trans", SPACE_GM, SPACE_L1, true, true},
    {"gm_to_ub", SPACE_GM, SPACE_UB, false, true},
    {"ub_to_gm", SPACE_UB, SPACE_GM, false, true},
    {"l0c_to_gm", SPACE_L0C, SPACE_GM, false, false},
    {"l0c_to_gm_trans", SPACE_L0C, SPACE_GM, true, false},
    {"l1_to_bt", SPACE_L1, SPACE_BIAS, false, false},
    {"l1_to_fb", SPACE_L1, SPACE_SCALE, false, false},
    {"l1_to_l0a", SPACE_L1, SPACE_L0A, false, false},
    {"l1_to_l0b", SPACE_L1, SPACE_L0B, false, false},
    {"ub_to_ub", SPACE_UB, SPACE_UB, false, false},
};

// The sources give sizes and not shapes: we take rows of one line, or fewer bytes where that would
// leave fractals part empty.
static Instr sized_move(Space from, Space to, bool converts, int64_t bytes)
{
    int64_t row_bytes = clamp_i64(bytes / FRACTAL_ROWS, BLOCK_BYTES, ROW_BYTES);
    row_bytes = bytes % (row_bytes * FRACTAL_ROWS) ? min_i64(row_bytes, ROW_BYTES / 2) : row_bytes;
    int64_t rows = bytes / row_bytes;
    DType dtype = from == SPACE_L0C ? DTYPE_FP32 : DTYPE_FP16;
    return (Instr){
        .op = from == to ? OP_VCOPY : OP_MOVE,
        .extent = {1, rows, row_bytes / dtype_bytes(dtype)},
        .dst = converts && to == SPACE_L1 ? nz_matrix(to, dtype, rows)
                                          : matrix(to, dtype, 0, row_bytes),
        .src = {from == SPACE_L0C ? nz_matrix(from, dtype, rows)
                                  : matrix(from, dtype, 0, row_bytes)},
    };
}

bool repeat_bandwidth(Measurement *measurement, Row row, const Chip *chip)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!text_equal(row_text(row, "path"), paths[i].name))
            continue;
        Repetition loop = {
            sized_move(paths[i].from, paths[i].to, paths[i].converts, row_integer(row, "bytes")),
            .isolated = paths[i].isolated};
        // The 910B1's curve into UB is twice as slow as the 910B3's, and probably from HBM.
        if (paths[i].from == SPACE_GM && paths[i].to == SPACE_UB && text_equal(chip->name, "910B1"))
            loop.cache = CACHE_BYPASS;
        measurement->apart =
            loop.cache == CACHE_BYPASS || (paths[i].converts && paths[i].from == SPACE_GM);
        return measure_loop(measurement, row, chip, &loop);
    }
    return false;
}

// All cores load an fp16 matrix, tile by tile.
typedef struct {
    int64_t rows, cols, tile_rows, tile_cols, cores;
    bool to_l1;
} Copy;

static void load_band(Code *code, const Copy *copy, int64_t row, int64_t from_col, int64_t to_col)
{
    const DType dtype = DTYPE_FP16;
    const int64_t size = dtype_bytes(dtype);
    for (int64_t col = from_col; col < to_col; col += copy->tile_cols)
        VEC_PUSH(code, (Instr){
                           .op = OP_MOVE,
                           .extent = {1, copy->tile_rows, min_i64(copy->tile_cols, to_col - col)},
                           .dst = copy->to_l1 ? nz_matrix(SPACE_L1, dtype, copy->tile_rows)
                                              : matrix(SPACE_UB, dtype, 0, copy->tile_cols * size),
                           .src = {matrix(SPACE_GM, dtype, (row * copy->cols + col) * size,
                                          copy->cols * size)},
                       });
}

// Each core has rows of its own, cut into `parts` sets of columns, and reads each `passes` times.
static void share_rows(Program *program, const Copy *copy, int64_t parts, int64_t passes)
{
    Code code = {0};
    int64_t rows = copy->rows / copy->cores;
    for (int64_t part = 0; part < parts; part++)
        for (int64_t pass = 0; pass < passes; pass++)
            for (int64_t row = 0; row < rows; row += copy->tile_rows)
                load_band(&code, copy, row, part * copy->cols / parts,
                          (part + 1) * copy->cols / parts);
    uint32_t routine = add_routine(program, copy->to_l1 ? CORE_CUBE : CORE_VECTOR, &code);
    for (int64_t core = 0; core < copy->cores; core++)
        add_task(program, routine, core, core * rows * copy->cols * dtype_bytes(DTYPE_FP16));
}

// Each core reads every row, starting `stagger` bands after the core before it.
static void repeat_rows(Program *program, const Copy *copy, int64_t stagger)
{
    for (int64_t core = 0; core < copy->cores; core++) {
        Code code = {0};
        for (int64_t row = 0; row < copy->rows; row += copy->tile_rows)
            load_band(&code, copy, (row + core * stagger * copy->tile_rows) % copy->rows, 0,
                      copy->cols);
        add_task(program, add_routine(program, copy->to_l1 ? CORE_CUBE : CORE_VECTOR, &code), core,
                 0);
    }
}

bool repeat_copy(Measurement *measurement, Row row, const Chip *chip)
{
    static const struct {
        const char *name;
        int64_t parts, passes, stagger; // no parts: every core reads everything
    } patterns[] = {
        {"once", 1, 1, 0},
        {"whole_tensor_4_times", 1, 4, 0},
        {"each_quarter_4_times", 4, 4, 0},
        {"all_cores_same_order", 0, 1, 0},
        {"all_cores_staggered", 0, 1, 1},
    };
    const Copy copy = {
        row_integer(row, "rows"),      row_integer(row, "cols"),
        row_integer(row, "tile_rows"), row_integer(row, "tile_cols"),
        row_integer(row, "cores"),     !text_equal(row_text(row, "path"), "gm_to_ub")};
    if (copy.tile_rows < 1 || copy.tile_cols < 1 || copy.cores < 1 ||
        copy.cores > chip->cores[copy.to_l1 ? CORE_CUBE : CORE_VECTOR] ||
        copy.rows % (copy.cores * copy.tile_rows) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (!text_equal(row_text(row, "pattern"), patterns[i].name))
            continue;
        // The benchmark's code turns L2 off where every core reads everything.
        Program *program = new_program(chip, copy.rows * copy.cols * dtype_bytes(DTYPE_FP16),
                                       patterns[i].parts ? CACHE_DEFAULT : CACHE_BYPASS);
        program->tensors.items[0].role = ROLE_INPUT;
        if (patterns[i].parts)
            share_rows(program, &copy, patterns[i].parts, patterns[i].passes);
        else
            repeat_rows(program, &copy, patterns[i].stagger);
        measurement->program = program;
        measurement->measured = row_real(row, "time_us");
        measurement->measured_ratios[1] = row_real(row, "mte2_ratio");
        return true;
    }
    return false;
}
