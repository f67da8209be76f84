// What the rows of the mapping share. Each names a function that sets its kernel's parameters and
// returns NULL, or returns why it cannot.
#pragma once

#include "base/arith.h"
#include "base/settings.h"
#include "base/text.h"
#include "driver/sweep/profile/device_op.h"

typedef struct Description Description;
typedef const char *Describe(Description *op);

typedef struct {
    const char *types; // They are separated by spaces.
    Describe *describe;
    const char *kernel, *op;
    const char *scalar_op;  // It takes the place of `op` if the second operand is a scalar.
    const char *assumption; // With no `describe`, it is why such an op is always skipped.
    uint32_t weights;       // It has a bit for each input that is usually a model's weight.
} Mapping;

// It starts with the kernel, `op`, and the first input's dtype.
struct Description {
    const Mapping *mapping;
    const DeviceOp *device;
    Settings cells;
    Text note;
};

#define LACKS_TYPES "the kernel lacks its data types"
#define ODD_SHAPES "its shapes are not those of such an op"

static inline const OpTensor *input_of(const Description *op, size_t index)
{
    return operand_at(op->device->inputs, index);
}

static inline const OpTensor *output_of(const Description *op, size_t index)
{
    return operand_at(op->device->outputs, index);
}

static inline bool has_input(const Description *op, size_t index)
{
    return input_of(op, index)->elements > 0;
}

static inline bool holds_floats(const OpTensor *operand)
{
    return operand->dtype != DTYPE_COUNT && dtype_is_float(operand->dtype);
}

// Tells whether any input from `first` to `last` is there.
bool has_any_input(const Description *op, size_t first, size_t last);

void set_text(Description *op, const char *name, const char *text);
void set_integer(Description *op, const char *name, int64_t value);
void set_list(Description *op, const char *name, const int64_t *values, size_t count);
void add_note(Description *op, const char *note);

// Sets `rows` and `cols`, which is the last axis. A scalar is one row of one column.
void set_rows(Description *op, const OpTensor *x);
