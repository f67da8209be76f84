#include "driver/run/binding.h"

#include "base/tensor/saved_array.h"
#include "base/tensor/tensor_order.h"
#include "traces/record.h"

// Gives DTYPE_COUNT for a dtype that no tensor has.
static DType array_dtype(const Binding *binding)
{
    DType dtype = 0;
    while (dtype < DTYPE_COUNT && !text_equal(binding->dtype, dtype_info(dtype)->name) &&
           !text_equal(binding->dtype, dtype_info(dtype)->numpy_name))
        dtype++;
    return dtype;
}

// NumPy has no bf16, so its users hold such values in fp32.
static bool needs_rounding(const Binding *binding, const Tensor *tensor)
{
    return binding->dtype && array_dtype(binding) == DTYPE_FP32 && tensor->type.dtype == DTYPE_BF16;
}

static bool check_array(const Binding *binding, const Tensor *tensor, Diag *diag)
{
    const TensorType *type = &tensor->type;
    const bool dtype_suits = array_dtype(binding) == type->dtype || needs_rounding(binding, tensor);
    if (dtype_suits && saved_array_has_shape(&(SavedArray){.shape = binding->shape}, &type->shape))
        return true;
    diag_invalid(diag, NO_SITE, "the kernel's '%s' is %s %s, but the array given for it is %s %s; ",
                 tensor->name, dtype_names[type->dtype], shape_text(&type->shape).text,
                 binding->dtype, shape_text(&binding->shape).text);
    return dtype_suits ? diag_append(diag, "set the kernel's parameters to suit it")
                       : diag_append(diag, "convert it to %s", dtype_info(type->dtype)->numpy_name);
}

bool binding_check(const Binding *binding, const Tensor *tensor, Diag *diag)
{
    const TensorType *type = &tensor->type;
    const size_t needed_bytes = row_major_bytes(type);
    if (binding->dtype)
        return check_array(binding, tensor, diag);
    return binding->size_bytes == needed_bytes ||
           (binding->is_buffer && binding->size_bytes > needed_bytes) ||
           diag_invalid(diag, tensor->site,
                        "'%s' is %s %s, which takes %zu bytes, but %zu were bound to it",
                        tensor->name, dtype_names[type->dtype], shape_text(&type->shape).text,
                        needed_bytes, binding->size_bytes);
}

bool binding_read(const Binding *binding, const Tensor *tensor, HostTensor *contents, Diag *diag)
{
    if (!binding_check(binding, tensor, diag))
        return false;
    if (needs_rounding(binding, tensor)) {
        const SavedArray array = {
            .item = item_type_of(DTYPE_FP32), .shape = binding->shape, .data = binding->data};
        return saved_array_read(&array, tensor->name, &tensor->type, contents, diag);
    }
    if (!host_tensor_alloc(contents, &tensor->type, diag))
        return false;
    tensor_write_elements(contents, 0, shape_elements(&tensor->type.shape), binding->data);
    return true;
}

bool binding_serves_in_place(const Binding *binding, const Tensor *tensor)
{
    return binding->is_lent && tensor->role == ROLE_INPUT && tensor->type.layout == LAYOUT_ND &&
           !needs_rounding(binding, tensor) &&
           (uintptr_t)binding->data % (uintptr_t)dtype_bytes(tensor->type.dtype) == 0;
}

ShortText binding_hash(const Binding *binding)
{
    if (binding->is_buffer) // The run of one launch is never stored, so it needs no key.
        return (ShortText){""};
    if (!binding->dtype)
        return content_hash(binding->data, binding->size_bytes);
    const DType dtype = array_dtype(binding);
    const int64_t item_bytes = dtype == DTYPE_COUNT ? 0 : dtype_bytes(dtype);
    return content_hash(binding->data, (size_t)(shape_elements(&binding->shape) * item_bytes));
}
