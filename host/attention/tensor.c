#include "host/attention/tensor.h"

#include <inttypes.h>

enum { AXES = 3 };

static const char *const names[TENSORS] = {"q", "k", "v", "mask", "out", "lse"};

struct axis {
    const char *name;
    int64_t count, stride;
};

static status check_reach(const char *name, const struct axis *axes, int element_bytes)
{
    /* So that all the axes together stay within 63 bits. */
    const double most_bytes = 0x1p60;
    for (const struct axis *axis = axes; axis < axes + AXES; axis++) {
        if (axis->stride < 0)
            return FAIL(STATUS_INVALID, "%s.%s is %" PRId64 ", but cannot be negative", name,
                        axis->name, axis->stride);
        if ((double)axis->count * (double)axis->stride * element_bytes > most_bytes)
            return FAIL(STATUS_INVALID, "%s.%s is %" PRId64 ", which is too large to address", name,
                        axis->name, axis->stride);
    }
    return STATUS_OK;
}

/* Whether one step along `outer` lands on a row that steps along `inner` reach. */
static bool lands_within(const struct axis *outer, const struct axis *inner, int64_t columns)
{
    if (outer->stride >= (inner->count - 1) * inner->stride + columns)
        return false;
    int64_t offset = outer->stride % inner->stride;
    return offset < columns || inner->stride - offset < columns;
}

/* Rows that meet only after several steps along two axes pass unnoticed. */
static status check_apart(const char *name, const struct axis *axes,
                          const struct tensor_shape *shape)
{
    for (const struct axis *axis = axes; axis < axes + AXES; axis++)
        if (axis->count > 1 && axis->stride < shape->columns)
            return FAIL(STATUS_INVALID,
                        "%s.%s is %" PRId64 ", so its rows of %" PRId64 " elements overlap", name,
                        axis->name, axis->stride, shape->columns);
    /* The host does not know how many rows packed sequences have. */
    if (shape->packed)
        return STATUS_OK;
    for (const struct axis *outer = axes; outer < axes + AXES; outer++)
        for (const struct axis *inner = axes; inner < axes + AXES; inner++)
            if (outer != inner && outer->count > 1 && inner->count > 1 &&
                lands_within(outer, inner, shape->columns))
                return FAIL(STATUS_INVALID,
                            "%s.%s is %" PRId64 " and %s.%s is %" PRId64 ", so its rows overlap",
                            name, outer->name, outer->stride, name, inner->name, inner->stride);
    return STATUS_OK;
}

status tensor_check(struct attention_call *call, enum tensor_role role,
                    const struct tensor_shape *shape)
{
    const struct attention_tensor *tensor = attention_tensor_in(call, role);
    const char *name = names[role];
    const struct axis axes[AXES] = {
        {"batch_stride", shape->batches, tensor->batch_stride},
        {"head_stride", shape->heads, tensor->head_stride},
        {"row_stride", shape->rows, tensor->row_stride},
    };
    if (!tensor->data)
        return FAIL(STATUS_INVALID, "%s.data is NULL", name);
    if ((uintptr_t)tensor->data & (uintptr_t)(shape->element_bytes - 1))
        return FAIL(STATUS_INVALID, "%s.data is %p, which is not aligned to its %d-byte elements",
                    name, tensor->data, shape->element_bytes);
    TRY(check_reach(name, axes, shape->element_bytes));
    if (role < TENSOR_OUT)
        return STATUS_OK;
    for (enum tensor_role other = 0; other < role; other++)
        if (attention_tensor_in(call, other)->data == tensor->data)
            return FAIL(STATUS_INVALID, "%s.data is %s.data, but an output may overlap nothing",
                        name, names[other]);
    return check_apart(name, axes, shape);
}

bool tensor_is_aligned(const struct attention_tensor *tensor)
{
    enum { ALIGNMENT = 16, TENSOR_MAP_STRIDE_BITS = 40 };
    uint64_t stride_bytes =
        (uint64_t)(tensor->batch_stride | tensor->head_stride | tensor->row_stride) *
        ATTENTION_ELEMENT_BYTES;
    return ((uintptr_t)tensor->data | stride_bytes) % ALIGNMENT == 0 &&
           stride_bytes >> TENSOR_MAP_STRIDE_BITS == 0;
}
