#include "host/attention/problem.h"

#include <inttypes.h>

#include "jit/numbers.h"

struct problem attention_problem(const struct attention *attention)
{
    struct problem problem = {.operation = &attention_operation};
    memcpy(problem.values, attention, sizeof *attention);
    return problem;
}

static status check_length(const char *name, int64_t length)
{
    if (length <= ATTENTION_LONGEST)
        return STATUS_OK;
    return FAIL(STATUS_UNSUPPORTED, "%s is %" PRId64 ", but at most %d is offered", name, length,
                ATTENTION_LONGEST);
}

static status check_sizes(const struct attention *a)
{
    TRY(check_length("batch", a->batch));
    TRY(check_length("heads", a->heads));
    TRY(check_length("q_len", a->q_len));
    TRY(check_length("kv_len", a->kv_len));
    if (a->kv_heads > 0 && a->heads % a->kv_heads != 0)
        return FAIL(STATUS_INVALID,
                    "kv_heads is %" PRId64 ", but must divide the %" PRId64 " heads", a->kv_heads,
                    a->heads);
    if (a->dim == 0)
        return FAIL(STATUS_INVALID, "dim is missing or 0: give the head dimension");
    if (a->dim % 8 != 0 || a->dim > ATTENTION_WIDEST)
        return FAIL(STATUS_UNSUPPORTED,
                    "dim is %" PRId64 ", but only multiples of 8 up to %d are offered", a->dim,
                    ATTENTION_WIDEST);
    if ((double)a->batch * (double)a->heads * (double)a->q_len > INT32_MAX)
        return FAIL(STATUS_UNSUPPORTED,
                    "batch * heads * q_len is %" PRId64 " * %" PRId64 " * %" PRId64
                    ", but at most %d rows are offered",
                    a->batch, a->heads, a->q_len, INT32_MAX);
    return STATUS_OK;
}

status attention_check(const struct attention *a)
{
    TRY(check_sizes(a));
    TRY(check_length("window", a->window));
    TRY(check_length("ahead", a->ahead));
    TRY(check_length("page_rows", a->page));
    const char *loose = a->window ? "window" : a->ahead ? "ahead" : a->diagonal ? "diagonal" : NULL;
    if (loose && !a->causal)
        return FAIL(STATUS_INVALID, "%s is set, but means nothing without causal", loose);
    if (a->page && a->kv_lengths == LENGTHS_PACKED)
        return FAIL(STATUS_UNSUPPORTED,
                    "K and V cannot be both in pages and packed (kv_starts): give their lengths "
                    "(kv_lens)");
    return STATUS_OK;
}

/* What is compiled in does not depend on a size above 0, so that kernels serve other sizes. */
void attention_make_canonical(struct attention *a)
{
    if (a->kv_heads == 0)
        a->kv_heads = a->heads;
    if (a->kv_len == 0) {
        a->causal = a->diagonal = a->window = a->ahead = 0;
        a->mask = a->softcap = a->kv_lengths = a->page = 0;
    }
    if (a->q_len == a->kv_len && a->q_lengths == LENGTHS_FIXED && a->kv_lengths == LENGTHS_FIXED)
        a->diagonal = DIAGONAL_BOTTOM_RIGHT;
    /* The last query sees every key. */
    if (a->q_len == 1 && a->diagonal == DIAGONAL_BOTTOM_RIGHT && a->window == 0)
        a->causal = a->ahead = 0;
}

status attention_settle(struct problem *problem)
{
    struct attention a = attention_of(problem);
    const char *empty = !a.batch ? "batch" : !a.heads ? "heads" : !a.q_len ? "q_len" : NULL;
    if (empty)
        return FAIL(STATUS_INVALID, "%s is 0, so there is nothing to compute", empty);
    TRY(attention_check(&a));
    attention_make_canonical(&a);
    *problem = attention_problem(&a);
    return STATUS_OK;
}

void attention_define(const struct attention *a, struct recipe *recipe)
{
    recipe_define(recipe, "DTYPE", (int)a->dtype);
    recipe_define(recipe, "DIM", (int)a->dim);
    recipe_define(recipe, "CAUSAL", (int)a->causal);
    recipe_define(recipe, "WINDOW", a->window > 0);
    recipe_define(recipe, "MASK", (int)a->mask);
    recipe_define(recipe, "SOFTCAP", (int)a->softcap);
    recipe_define(recipe, "LSE", (int)a->lse);
    recipe_define(recipe, "RAGGED", a->q_lengths || a->kv_lengths);
    recipe_define(recipe, "PAGE_ROWS", (int)a->page);
}

/* The sum of the whole numbers below `end`, each first clamped to 0..keys. */
static int64_t sum_clamped(int64_t end, int64_t keys)
{
    int64_t rising = min64(max64(end, 0), keys);
    return rising * (rising - 1) / 2 + max64(end - keys, 0) * keys;
}

/* Over all queries, the keys that lie before the one `offset` from the query's diagonal. */
static int64_t count_keys_before(const struct attention *a, int64_t offset)
{
    int64_t first = offset + (a->diagonal == DIAGONAL_TOP_LEFT ? 0 : a->kv_len - a->q_len);
    return sum_clamped(first + a->q_len, a->kv_len) - sum_clamped(first, a->kv_len);
}

double attention_pairs(const struct attention *a)
{
    if (!a->causal)
        return (double)(a->q_len * a->kv_len);
    int64_t passed = a->window ? count_keys_before(a, 1 - a->window) : 0;
    return (double)(count_keys_before(a, 1 + a->ahead) - passed);
}

struct attention_call attention_call_for(const struct attention *a)
{
    return (struct attention_call){
        .batch = (int)a->batch,
        .heads = (int)a->heads,
        .kv_heads = (int)a->kv_heads,
        .q_len = (int)a->q_len,
        .kv_len = (int)a->kv_len,
        .top_left = a->diagonal == DIAGONAL_TOP_LEFT,
        .window = (int)a->window,
        .ahead = (int)a->ahead,
    };
}

struct tensor_shape attention_shape(const struct attention *a, enum tensor_role role)
{
    struct tensor_shape shape = {a->batch, a->heads, a->q_len, a->dim, ATTENTION_ELEMENT_BYTES};
    if (role == TENSOR_MASK) {
        shape.columns = a->mask ? a->kv_len : 0;
        shape.element_bytes = a->mask == MASK_F32 ? sizeof(float) : ATTENTION_ELEMENT_BYTES;
        return shape;
    }
    shape.packed = a->q_lengths == LENGTHS_PACKED;
    if (role == TENSOR_LSE) {
        shape.columns = a->lse;
        shape.element_bytes = sizeof(float);
    } else if (role == TENSOR_K || role == TENSOR_V) {
        shape.heads = a->kv_heads;
        shape.rows = a->kv_len;
        shape.columns = a->kv_len ? a->dim : 0;
        shape.packed = a->kv_lengths == LENGTHS_PACKED;
        shape.paged = a->page > 0;
    }
    if (shape.packed) {
        shape.rows *= shape.batches;
        shape.batches = 1;
    } else if (shape.paged) {
        shape.batches *= ceil_div(shape.rows, a->page);
        shape.rows = a->page;
    }
    return shape;
}

struct attention_tensor *attention_tensor_in(struct attention_call *call, enum tensor_role role)
{
    struct attention_tensor *const tensors[TENSORS] = {
        &call->q, &call->k, &call->v, &call->mask, &call->out, &call->lse,
    };
    return tensors[role];
}

/* A table may name any page, and a packed sequence may start at any row. */
void attention_drop_idle_strides(const struct tensor_shape *shape, struct attention_tensor *tensor)
{
    if (shape->batches == 1 && !shape->paged)
        tensor->batch_stride = 0;
    if (shape->heads == 1)
        tensor->head_stride = 0;
    if (shape->rows == 1 && !shape->packed)
        tensor->row_stride = 0;
}
