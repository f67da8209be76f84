#include "driver/sweep/profile/mapping/mapping.h"

#include "driver/sweep/profile/mapping/arithmetic.h"
#include "driver/sweep/profile/mapping/attention.h"
#include "driver/sweep/profile/mapping/axes.h"
#include "driver/sweep/profile/mapping/layers.h"
#include "driver/sweep/profile/mapping/products.h"

#include <assert.h>

#define INPUT(index) (UINT32_C(1) << (index))
#define ALL_BUT_FIRST (~INPUT(0))

static const char LAST_AXIS[] = "taken to work along the last axis";
static const char BY_HALVES[] = "taken to pair each feature with the one half a head away";

// clang-format off
const char *const mapped_names[] = {
    "kernel", "op", "batch", "m", "n", "k", "rows", "cols", "dtype", "out_dtype", "a_layout",
    "b_layout", "dequant", "bias", "groups", "y_dtype", "shape", "x_shape", "y_shape", "perm",
    "widths", "width", "outer", "length", "inner", "q_heads", "kv_heads", "k_heads", "q_len",
    "kv_len", "qk_dim", "v_dim", "dim", "causal", "input_layout", "layout", "mode", "per_sequence",
    "beta", "quant", "tokens", "table_rows", "experts", "top_k", "score", "finished",
    "rope_dim",
};

// A type that is not here is looked up again without a last D, and then without a version, so
// MatMul stands for MatMulV3, and Concat for ConcatV2D.
static const Mapping mappings[] = {
    {"MatMul MatMulCommon BatchMatMul", describe_matmul, "matmul", .weights = ALL_BUT_FIRST},
    {"QuantBatchMatmul", describe_quant_matmul, "matmul", .weights = INPUT(1) | INPUT(2)},
    {"QuantBatchMatmulV4 WeightQuantBatchMatmul",
     .assumption = "no bundled kernel has its form of quantisation", .weights = ALL_BUT_FIRST},
    {"GroupedMatmul", describe_grouped_matmul, "grouped_matmul", .weights = ALL_BUT_FIRST},

    {"FlashAttentionScore", describe_training_attention, .kernel = "attention"},
    {"FusedInferAttentionScore PromptFlashAttention IncreFlashAttention",
     describe_inference_attention, .kernel = "attention"},

    {"Add", describe_binary, "elementwise", "add", .scalar_op = "add_scalar"},
    {"Sub", describe_binary, "elementwise", "sub", .scalar_op = "add_scalar"},
    {"Mul", describe_binary, "elementwise", "mul", .scalar_op = "mul_scalar"},
    {"RealDiv Div", describe_binary, "elementwise", .op = "div"},
    {"Maximum", describe_binary, "elementwise", .op = "maximum"},
    {"Minimum", describe_binary, "elementwise", .op = "minimum"},
    {"Axpy", describe_binary, "elementwise", .op = "axpy"},
    {"Less LessEqual Greater GreaterEqual", describe_comparison, "elementwise", .op = "less"},
    {"Equal NotEqual", describe_comparison, "elementwise", .op = "equal"},
    {"MaskedFill", describe_masked_fill, "elementwise", .op = "masked_fill"},
    {"Adds", describe_unary, "elementwise", .op = "add_scalar"},
    {"Muls Neg", describe_unary, "elementwise", .op = "mul_scalar"},
    {"Abs", describe_unary, "elementwise", .op = "abs"},
    {"Relu", describe_unary, "elementwise", .op = "relu"},
    {"Square", describe_unary, "elementwise", .op = "square"},
    {"Sqrt", describe_unary, "elementwise", .op = "sqrt"},
    {"Rsqrt", describe_unary, "elementwise", .op = "rsqrt"},
    {"Reciprocal", describe_unary, "elementwise", .op = "reciprocal"},
    {"Exp", describe_unary, "elementwise", .op = "exp"},
    {"Log", describe_unary, "elementwise", .op = "ln"},
    {"Sin", describe_unary, "elementwise", .op = "sin"},
    {"Cos", describe_unary, "elementwise", .op = "cos"},
    {"Tanh", describe_unary, "elementwise", .op = "tanh"},
    {"Sigmoid", describe_unary, "elementwise", .op = "sigmoid"},
    {"Swish Silu", describe_unary, "elementwise", .op = "silu"},
    {"Gelu", describe_unary, "elementwise", "gelu_tanh", .assumption = "taken to be the tanh form"},
    {"FastGelu", describe_unary, "elementwise", "silu",
     .assumption = "replayed as silu, which has one multiplication fewer"},
    {"TensorMove", describe_copy, "elementwise", .op = "copy"},
    {"Cast", describe_cast, "elementwise", .op = "cast"},
    {"BroadcastTo Expand", describe_expand, "elementwise", .op = "copy"},
    {"ZerosLike OnesLike Fill Fills", describe_fill, "elementwise", .op = "fill"},
    {"Pow Pows", .assumption = "its work depends on the exponent, which a profile lacks"},

    {"Softmax", describe_rows, "softmax", .assumption = LAST_AXIS},
    {"SwiGlu", describe_swiglu, .kernel = "swiglu"},
    {"DynamicQuant", describe_quant, "dynamic_quant", .weights = ALL_BUT_FIRST},
    {"RmsNorm GemmaRmsNorm", describe_norm, "rmsnorm", .weights = ALL_BUT_FIRST},
    {"LayerNorm", describe_norm, "layernorm", .weights = ALL_BUT_FIRST},
    {"AddRmsNorm InplaceAddRmsNorm", describe_add_norm, "add_rmsnorm", .weights = INPUT(2)},
    {"AddRmsNormBias", describe_add_norm_bias, "add_rmsnorm", .weights = INPUT(2) | INPUT(3)},
    {"AddRmsNormDynamicQuant", describe_add_norm_quant, "add_rmsnorm", .weights = INPUT(2)},
    {"RotaryPositionEmbedding RotaryMul", describe_rope, "rope", .assumption = BY_HALVES},
    {"ApplyRotaryPosEmb", describe_rope_of_both, "rope", .assumption = BY_HALVES},
    {"InterleaveRope", describe_interleaved_rope, .kernel = "rope"},
    {"MoeGatingTopKSoftmax", describe_softmax_gating, .kernel = "moe_gating"},
    {"MoeGatingTopK", describe_gating, "moe_gating", .weights = ALL_BUT_FIRST,
     .assumption = "taken to score by sigmoid, with the experts in one group"},

    {"ReduceSum", describe_reduction, "reduce", .op = "sum"},
    {"ReduceMean", describe_reduction, "reduce", .op = "mean"},
    {"LpNorm LpNormReduce", describe_reduction, "reduce", "norm",
     .assumption = "taken to be the Euclidean norm"},
    {"ReduceMax", describe_reduction, "reduce", .op = "max"},
    {"ReduceMin", describe_reduction, "reduce", .op = "min"},
    {"ArgMax", describe_reduction, "reduce", .op = "argmax"},
    {"ArgMin", describe_reduction, "reduce", .op = "argmin"},
    {"ArgMaxWithValue", describe_reduction, "reduce", .op = "max_with_index"},
    {"ArgMinWithValue", describe_reduction, "reduce", .op = "min_with_index"},
    {"TopK", describe_top_k, .kernel = "top_k"},
    {"Sort", describe_rows, "sort", .assumption = LAST_AXIS},
    {"Transpose", describe_transpose, .kernel = "transpose"},
    {"Slice", describe_slice, .kernel = "slice"},
    {"Split SplitV", describe_split, .kernel = "split"},
    {"Concat", describe_concat, .kernel = "concat"},
    {"Gather Embedding", describe_row_choice, "embedding", .weights = INPUT(0),
     .assumption = "its indices are taken to be spread evenly"},
    {"StridedSlice AsStrided ViewCopy",
     .assumption = "its work depends on strides, which a profile lacks"},
};
// clang-format on

const size_t mapped_count = COUNT_OF(mapped_names);

static const Mapping *find_exactly(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        for (const char *rest = mappings[i].types; *rest; rest += strspn(rest, " ")) {
            const size_t length = strcspn(rest, " ");
            if (text_same_words(type, short_printf("%.*s", (int)length, rest).text))
                return &mappings[i];
            rest += length;
        }
    }
    return NULL;
}

static const Mapping *find_mapping(const char *type)
{
    ShortText name = short_printf("%s", type);
    size_t length = strlen(name.text);
    if (!find_exactly(name.text) && length > 1 && name.text[length - 1] == 'D')
        name.text[--length] = '\0';
    if (!find_exactly(name.text) && length > 2 && strchr("Vv", name.text[length - 2]) &&
        strchr("23456789", name.text[length - 1]))
        name.text[length - 2] = '\0';
    return find_exactly(name.text);
}

static bool is_empty(const OpTensor *operand)
{
    return operand->rank > 0 && operand->elements == 0;
}

static const char *describe(Description *op)
{
    const Mapping *mapping = op->mapping;
    if (op->device->engine == ENGINE_LINKS)
        return "it is communication";
    if (op->device->engine == ENGINE_AI_CPU)
        return "it ran on the AI CPU";
    if (!mapping)
        return "no bundled kernel matches it";
    if (!mapping->describe)
        return mapping->assumption;
    if (!op->device->has_shapes)
        return "the profile has no input shape for it";
    if (is_empty(input_of(op, 0)))
        return "its input is empty";
    if (input_of(op, 0)->dtype == DTYPE_COUNT)
        return LACKS_TYPES;
    set_text(op, "kernel", mapping->kernel);
    set_text(op, "dtype", dtype_names[input_of(op, 0)->dtype]);
    if (mapping->op)
        set_text(op, "op", mapping->op);
    if (mapping->assumption)
        add_note(op, mapping->assumption);
    return mapping->describe(op);
}

static const char **cells_of(const Settings *settings, Arena *arena)
{
    const char **cells = ARENA_NEW(arena, const char *, mapped_count);
    size_t found = 0;
    for (size_t i = 0; i < mapped_count; i++) {
        const Setting *setting = settings_find(settings, mapped_names[i]);
        cells[i] = setting ? arena_string(arena, setting->text) : "";
        found += setting != NULL;
    }
    assert(found == settings->list.count);
    (void)found;
    return cells;
}

void mapping_describe(ProfileOperator *op, Arena *arena)
{
    Description description = {.mapping = find_mapping(op->device.type), .device = &op->device};
    op->weights = description.mapping ? description.mapping->weights : 0;
    op->skip_reason = describe(&description);
    if (!op->skip_reason) {
        op->cells = cells_of(&description.cells, arena);
        op->note = arena_string(arena, text_string(&description.note));
    }
    settings_free(&description.cells);
    VEC_FREE(&description.note);
}
