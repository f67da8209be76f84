#include "frontend/graph/rules/tensors.h"

#include "base/tensor/numeric.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/sticky.h"

enum { SMALL_INTEGER = 8 };

Value builder_tensor_value(const Builder *builder, uint32_t index)
{
    const TensorType *type = &builder->graph->tensors.items[index].type;
    return (Value){.kind = VALUE_TENSOR,
                   .dtype = type->dtype,
                   .shape = type->shape,
                   .valid = type->shape,
                   .node = NO_INDEX,
                   .tensor = index};
}

// Workspace is reused, so it counts towards no total, and it may yet be trimmed.
static bool check_size(Builder *builder, const Tensor *tensor)
{
    if (tensor->role == ROLE_WORKSPACE && builder->graph->allows_undefined)
        return true;
    const Chip *chip = builder->request.chip;
    const int64_t size_bytes = tensor_bytes(&tensor->type);
    const int64_t total_bytes = add_saturating(builder->resident_bytes, size_bytes);
    if (total_bytes > chip->hbm_bytes)
        return BUILDER_FAIL(builder,
                            "'%s' (%s %s) takes %.4g GiB and the tensors before it %.4g GiB, but "
                            "the limit is the %.4g GiB of HBM on the %s; use smaller shapes",
                            tensor->name, dtype_names[tensor->type.dtype],
                            shape_text(&tensor->type.shape).text, (double)size_bytes / GIB,
                            (double)builder->resident_bytes / GIB, (double)chip->hbm_bytes / GIB,
                            chip->name);
    if (tensor->role != ROLE_WORKSPACE)
        builder->resident_bytes = total_bytes;
    return true;
}

static bool check_type(Builder *builder, const Tensor *tensor)
{
    const TensorType *type = &tensor->type;
    if (!builder_check_shape(builder, tensor->name, &type->shape))
        return false;
    if (shape_elements(&type->shape) == 0)
        return BUILDER_FAIL(builder, "'%s' has shape %s, but every extent must be at least 1",
                            tensor->name, shape_text(&type->shape).text);
    if (type->layout != LAYOUT_ND && type->shape.rank < 2)
        return BUILDER_FAIL(builder, "'%s' has shape %s, but layout %s needs two axes or more",
                            tensor->name, shape_text(&type->shape).text,
                            layout_names[type->layout]);
    return check_size(builder, tensor);
}

void *builder_alloc_table(Builder *builder, const Tensor *tensor)
{
    const int64_t elements = shape_elements(&tensor->type.shape);
    const int64_t element_bytes = dtype_bytes(tensor->type.dtype);
    if (builder->table_bytes + elements * element_bytes > MAX_TABLE_BYTES) {
        BUILDER_FAIL(builder,
                     "with '%s', the tensors that the kernel fills or reads itself pass the limit "
                     "of 1 GiB; use a uniform or normal init, or an --inputs file",
                     tensor->name);
        return NULL;
    }
    builder->table_bytes += elements * element_bytes;
    return arena_alloc(&builder->graph->arena, (size_t)elements, (size_t)element_bytes);
}

// Wide integers are mostly lengths and indices, so they are not negative.
static InitRecipe default_init(DType dtype)
{
    if (dtype_is_float(dtype))
        return (InitRecipe){
            .kind = INIT_UNIFORM, .low = integer_number(-1), .high = integer_number(1)};
    return (InitRecipe){.kind = INIT_UNIFORM,
                        .low = integer_number(dtype == DTYPE_INT8 ? -SMALL_INTEGER : 0),
                        .high = integer_number(dtype == DTYPE_BOOL ? 1 : SMALL_INTEGER)};
}

static bool check_element(Builder *builder, const Tensor *tensor, Number element)
{
    const DType dtype = tensor->type.dtype;
    return dtype_is_float(dtype) || number_fits(element, dtype) ||
           BUILDER_FAIL(builder, "'%s' is %s, which cannot hold %s", tensor->name,
                        dtype_names[dtype], number_text(element).text);
}

static bool check_recipe(Builder *builder, const Tensor *tensor)
{
    const InitRecipe *init = &tensor->init;
    if (init->kind == INIT_CONSTANT)
        return check_element(builder, tensor, init->value);
    if (init->kind == INIT_NORMAL && !(init->sigma >= 0 && isfinite(init->sigma)))
        return BUILDER_FAIL(builder, "'%s': normal takes a finite sigma of 0 or more, not %s",
                            tensor->name, real_text(init->sigma).text);
    if (init->kind != INIT_UNIFORM)
        return true;
    if (number_less(init->high, init->low) || !isfinite(number_distance(init->high, init->low)))
        return BUILDER_FAIL(builder, "'%s': uniform takes finite bounds, low first, not {%s, %s}",
                            tensor->name, number_text(init->low).text,
                            number_text(init->high).text);
    return check_element(builder, tensor, init->low) && check_element(builder, tensor, init->high);
}

static bool set_init(Builder *builder, const InitRecipe *init, Tensor *tensor, TensorState *state)
{
    if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_WORKSPACE)
        return !init || BUILDER_FAIL(builder, "'%s' is %s, which takes no init; make it an inout",
                                     tensor->name, role_names[tensor->role]);
    tensor->init = init ? *init : default_init(tensor->type.dtype);
    if (tensor->init.kind != INIT_DATA)
        return check_recipe(builder, tensor);
    state->data = builder_alloc_table(builder, tensor);
    if (state->data && tensor->init.data)
        memcpy(state->data, tensor->init.data,
               (size_t)(shape_elements(&tensor->type.shape) * dtype_bytes(tensor->type.dtype)));
    tensor->init.data = state->data;
    return state->data != NULL;
}

bool builder_init_data(Builder *builder, const Value *tensor, int64_t index, Number element)
{
    const Tensor *declared = &builder->graph->tensors.items[tensor->tensor];
    uint8_t *data = builder->tensors.items[tensor->tensor].data;
    if (!check_element(builder, declared, element))
        return diag_append(builder->diag, " (at %s)",
                           shape_position_text(&tensor->shape, index).text);
    if (data) // an adopted tensor is already filled
        number_store(data + index * dtype_bytes(tensor->dtype), tensor->dtype, element);
    return true;
}

static bool has_arg(const Call *call, const char *name)
{
    return op_find_param(call->op, name) != NO_INDEX && call_arg(call, name)->type != ARG_NONE;
}

static double figure_or_zero(const Call *call, const char *name)
{
    return has_arg(call, name) ? number_real(call_arg(call, name)->number) : 0;
}

static bool set_tolerance(Builder *builder, const Call *call, Tensor *tensor, TensorState *state)
{
    state->has_eps = has_arg(call, "eps");
    state->has_tol = has_arg(call, "tol");
    const Tolerance stated = {.elementwise = has_arg(call, "rtol") || has_arg(call, "atol"),
                              .eps = figure_or_zero(call, "eps"),
                              .tol = figure_or_zero(call, "tol"),
                              .rtol = figure_or_zero(call, "rtol"),
                              .atol = figure_or_zero(call, "atol")};
    tensor->tolerance = stated;
    if (stated.elementwise && (state->has_eps || state->has_tol))
        return BUILDER_FAIL(builder, "'%s': give eps and tol, or rtol and atol, but not both kinds",
                            tensor->name);
    return (stated.eps >= 0 && stated.tol >= 0 && stated.rtol >= 0 && stated.atol >= 0) ||
           BUILDER_FAIL(builder, "'%s': a tolerance must be 0 or more", tensor->name);
}

static CachePolicy cache_in_force(const Builder *builder, const char *name, CachePolicy stated)
{
    VEC_EACH (override, &builder->overrides)
        if (override->kind == OVERRIDE_CACHE && text_equal(override->target, name))
            return override->cache;
    return stated;
}

static Value add_tensor(Builder *builder, const Tensor *tensor, const TensorState *state)
{
    const uint32_t index = (uint32_t)builder->tensors.count;
    *map_entry(&builder->tensor_index, tensor->name, strlen(tensor->name)) = index;
    VEC_PUSH(&builder->graph->tensors, *tensor);
    VEC_PUSH(&builder->tensors, *state);
    return builder_tensor_value(builder, index);
}

static Value redeclare(Builder *builder, uint32_t index, const TensorSpec *spec)
{
    const Tensor *first = &builder->graph->tensors.items[index];
    if (!builder->tensors.items[index].adopted)
        return BUILDER_REFUSE(builder, "there is already a tensor '%s', from line %" PRIu32,
                              first->name, first->site.line);
    if (first->role != spec->role || first->type.dtype != spec->type.dtype ||
        !shape_equal(&first->type.shape, &spec->type.shape))
        return BUILDER_REFUSE(builder, "'%s' must be as line %" PRIu32 " declares it: %s, %s %s",
                              first->name, first->site.line, role_names[first->role],
                              dtype_names[first->type.dtype], shape_text(&first->type.shape).text);
    return builder_tensor_value(builder, index);
}

Value builder_tensor(Builder *builder, const TensorSpec *spec)
{
    // A constant is generated by its name, so keeping probes must not change its number.
    const ShortText numbered = short_printf("%s.%zu", role_names[spec->role],
                                            builder->tensors.count - builder->probe_tensor_count);
    const char *name = spec->name ? spec->name : numbered.text;
    if (builder->tensors.count == MAX_GRAPH_TENSORS)
        BUILDER_FAIL(builder, "the kernel has passed the limit of %d tensors", MAX_GRAPH_TENSORS);
    if (!builder_ok(builder) || !builder_check_name(builder, "tensor", name))
        return NO_VALUE;
    const uint32_t existing = map_get(&builder->tensor_index, name, strlen(name));
    if (existing != NO_INDEX)
        return redeclare(builder, existing, spec);

    Tensor tensor = {.name = arena_string(&builder->graph->arena, name),
                     .type = spec->type,
                     .role = spec->role,
                     .cache = cache_in_force(builder, name, spec->cache),
                     .site = builder->site};
    TensorState state = {.first_write = NO_INDEX};
    if (!check_type(builder, &tensor) || !set_init(builder, spec->init, &tensor, &state) ||
        !set_tolerance(builder, spec->tolerances, &tensor, &state))
        return NO_VALUE;
    return add_tensor(builder, &tensor, &state);
}

static bool check_data_size(Builder *builder, const TensorType *type, size_t data_bytes)
{
    if (!builder_check_shape(builder, builder->op->name, &type->shape))
        return false;
    const int64_t needed_bytes = shape_elements(&type->shape) * dtype_bytes(type->dtype);
    return data_bytes == (size_t)needed_bytes ||
           BUILDER_FAIL(builder, "%s: %s %s takes %" PRId64 " bytes of data, not %zu",
                        builder->op->name, dtype_names[type->dtype], shape_text(&type->shape).text,
                        needed_bytes, data_bytes);
}

// `init` may be NULL.
static Results declare(Builder *builder, const Call *call, Role role, const char *name,
                       const Arg *init)
{
    const TensorSpec spec = {
        .name = name,
        .role = role,
        .type = {call_dtype(call, "dtype", 0), (Layout)call_integer(call, "layout", LAYOUT_ND),
                 *call_shape(call, "shape")},
        .cache = (CachePolicy)call_integer(call, "cache", CACHE_DEFAULT),
        .init = init && init->type != ARG_NONE ? &init->init.recipe : NULL,
        .tolerances = call,
    };
    if (spec.init && spec.init->data &&
        !check_data_size(builder, &spec.type, init->init.data_bytes))
        return NO_RESULTS;
    return value_result(builder_tensor(builder, &spec));
}

Results rule_input(Builder *builder, const Call *call)
{
    return declare(builder, call, ROLE_INPUT, call_text(call, "name"), call_arg(call, "init"));
}

Results rule_output(Builder *builder, const Call *call)
{
    return declare(builder, call, ROLE_OUTPUT, call_text(call, "name"), call_arg(call, "init"));
}

Results rule_inout(Builder *builder, const Call *call)
{
    return declare(builder, call, ROLE_INOUT, call_text(call, "name"), call_arg(call, "init"));
}

Results rule_argument(Builder *builder, const Call *call)
{
    const Results results = rule_inout(builder, call);
    if (builder_ok(builder))
        builder->tensors.items[results.items->value.tensor].is_argument = true;
    return results;
}

void builder_settle_arguments(Builder *builder)
{
    for (size_t i = 0; i < builder->tensors.count; i++)
        if (builder->tensors.items[i].is_argument &&
            builder->tensors.items[i].first_write == NO_INDEX)
            builder->graph->tensors.items[i].role = ROLE_INPUT;
}

Results rule_workspace(Builder *builder, const Call *call)
{
    return declare(builder, call, ROLE_WORKSPACE, NULL, NULL);
}

Results rule_constant(Builder *builder, const Call *call)
{
    return declare(builder, call, ROLE_CONSTANT, NULL, call_arg(call, "contents"));
}

Value builder_adopt_tensor(Builder *builder, const Tensor *tensor)
{
    Tensor copy = *tensor;
    TensorState state = {.first_write = NO_INDEX, .adopted = true};
    builder_move_to(builder, tensor->site);
    copy.name = arena_string(&builder->graph->arena, tensor->name);
    copy.site = builder->site;
    if (tensor->init.kind == INIT_DATA && !set_init(builder, &tensor->init, &copy, &state))
        return NO_VALUE;
    state.data = NULL;
    return add_tensor(builder, &copy, &state);
}
