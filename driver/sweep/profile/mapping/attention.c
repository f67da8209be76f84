#include "driver/sweep/profile/mapping/attention.h"

enum {
    MAX_HEADS = 256,
    MAX_HEAD_DIM = 576,
    USUAL_HEAD_DIM = 128,
    CAUSAL_MASK_SIDE = 2048, // The operators take one such triangle for sequences of any length.
    STATISTIC_COPIES = 8,    // FlashAttentionScore stores each row's maximum this many times.
};

// All four operators start so.
enum { QUERY, KEY, VALUE, FIRST_OPTIONAL };

#define UNKNOWN_LENGTHS "its work depends on the sequences' lengths, which a profile lacks"
#define HIDDEN_HEADS "its shapes do not show its heads"

// These are the optional inputs that an op has.
typedef struct {
    const OpTensor *mask, *query_rope; // Each may be NULL.
    int64_t lengths;                   // Its longest list of lengths has so many.
    bool has_dropout, is_paged, has_others;
} Extras;

typedef struct {
    int64_t batch, q_len, kv_len;
    int64_t q_heads; // It is 0 until it is known.
    bool is_packed;  // The tokens of all sequences lie along one axis.
} Sizes;

// Some profiles leave a gap for an absent input and others close up, so inputs are told by their
// types. Only a mask of floats and MLA's rotary parts need their places.
static Extras find_extras(const Description *op, size_t mask_index)
{
    enum { QUERY_ROPE = 24, KEY_ROPE };
    Extras extras = {0};
    for (size_t i = FIRST_OPTIONAL; i < op->device->inputs.count; i++) {
        const OpTensor *input = input_of(op, i);
        const bool is_bytes =
            input->dtype == DTYPE_BOOL || input->dtype == DTYPE_INT8 || input->dtype == DTYPE_UINT8;
        if (!input->elements || i == KEY_ROPE)
            continue;
        if (input->dtype == DTYPE_INT64)
            extras.lengths = max_i64(extras.lengths, input->elements);
        else if (input->dtype == DTYPE_INT32 && input->rank == 2)
            extras.is_paged = true;
        else if (input->dtype == DTYPE_UINT8 && input->rank == 1)
            extras.has_dropout = true;
        else if (is_bytes || i == mask_index)
            extras.mask = input;
        else if (i == QUERY_ROPE)
            extras.query_rope = input;
        else
            extras.has_others = true;
    }
    return extras;
}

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
    if (!mask || sizes->q_len == 1)
        return NULL;
    if (mask->elements != (int64_t)CAUSAL_MASK_SIDE * CAUSAL_MASK_SIDE ||
        operand_from_end(mask, 0) != CAUSAL_MASK_SIDE || sizes->q_len > sizes->kv_len)
        return "its work depends on what its mask hides, which a profile lacks";
    set_text(op, "causal", "true");
    add_note(op, "its 2048 by 2048 mask is taken to be causal, with no window");
    return NULL;
}

static const char *describe_sizes(Description *op, const Sizes *sizes, const Extras *extras)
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
    const int64_t rope_dim =
        extras->query_rope ? extras->query_rope->elements / (q->elements / dim) : 0;
    set_integer(op, "qk_dim", add_saturating(dim, rope_dim));
    if (rope_dim)
        set_integer(op, "rope_dim", rope_dim);
    set_integer(op, "v_dim", v->elements / (k->elements / dim));
    set_text(op, "input_layout", sizes->is_packed ? "tnd" : "bsnd");
    return describe_mask(op, extras->mask, sizes);
}

static const char *check_operands(const Description *op, const Extras *extras)
{
    const OpTensor *q = input_of(op, QUERY), *k = input_of(op, KEY), *v = input_of(op, VALUE);
    if (extras->is_paged)
        return "its work depends on how full the paged cache was, which a profile lacks";
    if (!holds_floats(q) || k->dtype != q->dtype || v->dtype != q->dtype)
        return LACKS_TYPES;
    if (q->rank < 3 || q->rank > 4 || k->rank != q->rank || !k->elements || !v->elements ||
        q->elements == INT64_MAX || k->elements == INT64_MAX)
        return ODD_SHAPES;
    if (extras->has_dropout)
        return "the kernel has no dropout";
    return extras->has_others ? "it has a bias, scales or other inputs that the kernel lacks"
                              : NULL;
}

// One length is that of the whole tensor only if the sequences are packed, with no padding.
static bool is_one_packed_sequence(const OpTensor *q, const Extras *extras)
{
    return q->rank == 3 && extras->lengths == 1 && q->axes[0] > 1 && q->axes[1] <= MAX_HEADS &&
           q->axes[2] <= MAX_HEAD_DIM;
}

// Unless its sequences are packed, its first output, the rows' maxima, is [batch, heads, length,
// 8].
const char *describe_training_attention(Description *op)
{
    enum { MASK = 6 };
    const OpTensor *q = input_of(op, QUERY), *maxima = output_of(op, 0);
    const Extras extras = find_extras(op, MASK);
    const char *reason = check_operands(op, &extras);
    if (reason)
        return reason;
    const bool shows_heads = maxima->rank == 4 && maxima->axes[3] == STATISTIC_COPIES;
    Sizes sizes = {.q_heads = shows_heads ? maxima->axes[1] : 0};
    if (!shows_heads && is_one_packed_sequence(q, &extras))
        sizes = one_packed_sequence(op);
    else if (extras.lengths)
        return UNKNOWN_LENGTHS;
    else if (q->rank == 3 && !sizes.q_heads)
        return HIDDEN_HEADS;
    else if (q->rank == 3 ? !read_joined_heads(op, q->axes[0] != maxima->axes[0], &sizes)
                          : !read_four_axes(op, &sizes))
        return ODD_SHAPES;
    add_note(op, "replayed on the schedule of FusedInferAttentionScore");
    return describe_sizes(op, &sizes, &extras);
}

const char *describe_inference_attention(Description *op)
{
    enum { MASK = 4 };
    const OpTensor *q = input_of(op, QUERY);
    const Extras extras = find_extras(op, MASK);
    const char *reason = check_operands(op, &extras);
    if (reason)
        return reason;
    Sizes sizes = {0};
    if (is_one_packed_sequence(q, &extras))
        sizes = one_packed_sequence(op);
    else if (extras.lengths)
        return UNKNOWN_LENGTHS;
    else if (q->rank == 3 ? !read_joined_heads(op, 0, &sizes) : !read_four_axes(op, &sizes))
        return ODD_SHAPES;
    if (!sizes.q_heads) {
        // A decoding step moves the same bytes however they are cut into heads.
        if (sizes.q_len > 1 || input_of(op, KEY)->axes[2] % USUAL_HEAD_DIM ||
            q->axes[2] % USUAL_HEAD_DIM)
            return HIDDEN_HEADS;
        sizes.q_heads = q->axes[2] / USUAL_HEAD_DIM;
        add_note(op, "its heads are taken to have 128 features");
    }
    return describe_sizes(op, &sizes, &extras);
}
