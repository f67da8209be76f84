#include "driver/sweep/profile/mapping/attention.h"

enum {
    MAX_HEADS = 256,
    MAX_HEAD_DIM = 576,
    USUAL_HEAD_DIM = 128,
    CAUSAL_MASK_SIDE = 2048, // The operators take one such triangle for sequences of any length.
    STATISTIC_COPIES = 8,    // FlashAttentionScore stores each row's maximum this many times.
};

// All four operators start so.
enum { QUERY, KEY, VALUE, POSITION_BIAS };

#define UNKNOWN_LENGTHS "its work depends on the sequences' lengths, which a profile lacks"
#define PAGED "its work depends on how full the paged cache was, which a profile lacks"

typedef struct {
    int64_t batch, q_len, kv_len;
    int64_t q_heads; // It is 0 until it is known.
    bool is_packed;  // The tokens of all sequences lie along one axis.
} Sizes;

// Of [batch, heads, length, dim] and [batch, length, heads, dim], the one is taken whose heads can
// be grouped. If both can, it is the one with fewer.
static bool read_four_axes(Description *op, Sizes *sizes)
{
    const int64_t *q = input_of(op, QUERY)->axes, *k = input_of(op, KEY)->axes;
    bool fits[3] = {false};
    for (int32_t axis = 1; axis <= 2; axis++)
        fits[axis] = q[axis] <= MAX_HEADS && q[axis] % k[axis] == 0 &&
                     (!sizes->q_heads || sizes->q_heads == q[axis]);
    // A decoding step has one query in each sequence, and not one head in all.
    const bool second_is_fewer = q[1] == 1 || (q[2] > 1 && q[2] < q[1]);
    const int32_t heads = fits[2] && (!fits[1] || second_is_fewer) ? 2 : 1, length = 3 - heads;
    if (fits[1] && fits[2] && (q[1] != q[2] || k[1] != k[2]))
        add_note(op, heads == 1 ? "its layout is ambiguous: took BNSD"
                                : "its layout is ambiguous: took BSND");
    *sizes = (Sizes){.batch = q[0], .q_len = q[length], .kv_len = k[length], .q_heads = q[heads]};
    return fits[heads] && q[0] == k[0];
}

// `batch_axis` is 0 for [batch, length, features], and 1 for [length, batch, features].
static bool read_joined_heads(const Description *op, int32_t batch_axis, Sizes *sizes)
{
    const int64_t *q = input_of(op, QUERY)->axes, *k = input_of(op, KEY)->axes;
    sizes->batch = q[batch_axis];
    sizes->q_len = q[1 - batch_axis];
    sizes->kv_len = k[1 - batch_axis];
    return q[batch_axis] == k[batch_axis];
}

static Sizes one_packed_sequence(const Description *op)
{
    const int64_t *q = input_of(op, QUERY)->axes, *k = input_of(op, KEY)->axes;
    return (Sizes){.batch = 1, .q_len = q[0], .kv_len = k[0], .q_heads = q[1], .is_packed = true};
}

// A mask of the scores' own shape may have let the operator skip any share of them.
static const char *describe_mask(Description *op, const OpTensor *mask, const Sizes *sizes)
{
    if (!mask->elements || sizes->q_len == 1)
        return NULL;
    if (mask->elements != (int64_t)CAUSAL_MASK_SIDE * CAUSAL_MASK_SIDE ||
        operand_from_end(mask, 0) != CAUSAL_MASK_SIDE || sizes->q_len > sizes->kv_len)
        return "its work depends on what its mask hides, which a profile lacks";
    set_text(op, "causal", "true");
    add_note(op, "its 2048 by 2048 mask is taken to be causal, with no window");
    return NULL;
}

static const char *describe_sizes(Description *op, const Sizes *sizes, const OpTensor *mask)
{
    const OpTensor *q = input_of(op, QUERY), *k = input_of(op, KEY), *v = input_of(op, VALUE);
    const int64_t dim = q->elements / sizes->batch / sizes->q_len / sizes->q_heads;
    const int64_t kv_heads = dim ? k->elements / sizes->batch / sizes->kv_len / dim : 0;
    if (!kv_heads || sizes->q_heads % kv_heads || dim > MAX_HEAD_DIM ||
        sizes->batch * sizes->q_len * sizes->q_heads * dim != q->elements ||
        sizes->batch * sizes->kv_len * kv_heads * dim != k->elements)
        return ODD_SHAPES;
    set_integer(op, "batch", sizes->batch);
    set_integer(op, "q_heads", sizes->q_heads);
    set_integer(op, "kv_heads", kv_heads);
    set_integer(op, "q_len", sizes->q_len);
    set_integer(op, "kv_len", sizes->kv_len);
    set_integer(op, "qk_dim", dim);
    set_integer(op, "v_dim", v->elements / (k->elements / dim));
    set_text(op, "input_layout", sizes->is_packed ? "tnd" : "bsnd");
    return describe_mask(op, mask, sizes);
}

static const char *check_operands(const Description *op)
{
    const OpTensor *q = input_of(op, QUERY), *k = input_of(op, KEY), *v = input_of(op, VALUE);
    if (!holds_floats(q) || k->dtype != q->dtype || v->dtype != q->dtype)
        return LACKS_TYPES;
    if (q->rank < 3 || q->rank > 4 || k->rank != q->rank || !k->elements || !v->elements)
        return ODD_SHAPES;
    return has_input(op, POSITION_BIAS) ? "the kernel adds no bias to the scores" : NULL;
}

// Its first output, the rows' maxima, is [batch, heads, length, 8], or [tokens, heads, 8] if
// packed.
const char *describe_training_attention(Description *op)
{
    enum { DROP_MASK = 4, PADDING_MASK, MASK, PREFIX, Q_LENGTHS };
    const OpTensor *q = input_of(op, QUERY), *maxima = output_of(op, 0);
    const char *reason = check_operands(op);
    if (reason)
        return reason;
    if (has_input(op, DROP_MASK))
        return "the kernel has no dropout";
    if (has_input(op, PADDING_MASK) || has_input(op, PREFIX) ||
        input_of(op, Q_LENGTHS)->elements > 1)
        return UNKNOWN_LENGTHS;
    const bool shows_heads = maxima->rank == 4 && maxima->axes[3] == STATISTIC_COPIES;
    Sizes sizes = {.q_heads = shows_heads ? maxima->axes[1] : 0};
    if (q->rank == 3 && has_input(op, Q_LENGTHS))
        sizes = one_packed_sequence(op);
    else if (q->rank == 3 && !sizes.q_heads)
        return "its shapes do not show its heads";
    else if (q->rank == 3 ? !read_joined_heads(op, q->axes[0] != maxima->axes[0], &sizes)
                          : !read_four_axes(op, &sizes))
        return ODD_SHAPES;
    add_note(op, "it is replayed on the schedule of FusedInferAttentionScore");
    return describe_sizes(op, &sizes, input_of(op, MASK));
}

// The inference operators differ in how many inputs hold lengths, and where the block table is.
enum { INFERENCE_MASK = 4, FIRST_LENGTHS };

static const char *describe_inference(Description *op, size_t last_lengths)
{
    const OpTensor *q = input_of(op, QUERY), *lengths = input_of(op, FIRST_LENGTHS);
    const char *reason = check_operands(op);
    if (reason)
        return reason;
    if (has_any_input(op, last_lengths + 1, op->device->inputs.count))
        return "it has inputs that the kernel lacks";
    Sizes sizes = {0};
    // One length is that of the whole tensor only if the sequences are packed, with no padding.
    if (q->rank == 3 && lengths->elements == 1 && q->axes[0] > 1 && q->axes[1] <= MAX_HEADS &&
        q->axes[2] <= MAX_HEAD_DIM)
        sizes = one_packed_sequence(op);
    else if (has_any_input(op, FIRST_LENGTHS, last_lengths))
        return UNKNOWN_LENGTHS;
    else if (q->rank == 3 ? !read_joined_heads(op, 0, &sizes) : !read_four_axes(op, &sizes))
        return ODD_SHAPES;
    if (!sizes.q_heads) {
        // A decoding step moves the same bytes however they are cut into heads.
        if (sizes.q_len > 1 || input_of(op, KEY)->axes[2] % USUAL_HEAD_DIM ||
            q->axes[2] % USUAL_HEAD_DIM)
            return "its shapes do not show its heads";
        sizes.q_heads = q->axes[2] / USUAL_HEAD_DIM;
        add_note(op, "its heads are taken to have 128 features");
    }
    return describe_sizes(op, &sizes, input_of(op, INFERENCE_MASK));
}

const char *describe_fused_attention(Description *op)
{
    enum { KV_LENGTHS = 6, BLOCK_TABLE = 14 };
    return has_input(op, BLOCK_TABLE) ? PAGED : describe_inference(op, KV_LENGTHS);
}

const char *describe_prompt_attention(Description *op)
{
    enum { KV_LENGTHS = 6 };
    return describe_inference(op, KV_LENGTHS);
}

const char *describe_decode_attention(Description *op)
{
    enum { BLOCK_TABLE = 13 };
    return has_input(op, BLOCK_TABLE) ? PAGED : describe_inference(op, FIRST_LENGTHS);
}
