#include "tools/peers/cudnn_terms.h"

#include "jit/numbers.h"

enum { WIDEST = 256, TABLE_ALIGNMENT = 16 };

static const struct attention_tensor *tensor_at(const struct attention_call *call, int slot)
{
    const struct attention_tensor *tensors[] = {
        [SDPA_Q] = &call->q,     [SDPA_K] = &call->k,     [SDPA_V] = &call->v,
        [SDPA_OUT] = &call->out, [SDPA_LSE] = &call->lse,
    };
    return tensors[slot];
}

static bool is_of_keys(int slot)
{
    return slot == SDPA_K || slot == SDPA_V;
}

/* A stride of 0 shares rows, or is never used. cuDNN wants a size of 1 and some other stride. */
static struct sdpa_tensor rows_of(enum sdpa_type type, const struct attention_tensor *tensor,
                                  int64_t batch, int64_t heads, int64_t rows, int64_t width)
{
    struct sdpa_tensor made = {type,
                               {batch, heads, rows, width},
                               {tensor->batch_stride, tensor->head_stride, tensor->row_stride, 1}};
    int64_t extent = width;
    for (int axis = 2; axis >= 0; axis--) {
        if (made.strides[axis] == 0) {
            made.sizes[axis] = 1;
            made.strides[axis] = extent;
        }
        extent = max64(extent, made.sizes[axis] * made.strides[axis]);
    }
    return made;
}

static struct sdpa_tensor list_of(enum sdpa_type type, int64_t count)
{
    return (struct sdpa_tensor){type, {count, 1, 1, 1}, {1, 1, 1, 1}};
}

static void set_tensors(const struct attention *a, const struct attention_call *call,
                        struct sdpa_tensor *tensors)
{
    enum sdpa_type type = a->dtype == ATTENTION_F16 ? SDPA_F16 : SDPA_BF16;
    int64_t blocks = a->page ? a->batch * ceil_div(a->kv_len, a->page) : a->batch;
    int64_t keys = a->page ? a->page : a->kv_len;
    tensors[SDPA_Q] = rows_of(type, &call->q, a->batch, a->heads, a->q_len, a->dim);
    tensors[SDPA_K] = rows_of(type, &call->k, blocks, a->kv_heads, keys, a->dim);
    tensors[SDPA_V] = rows_of(type, &call->v, blocks, a->kv_heads, keys, a->dim);
    tensors[SDPA_OUT] = rows_of(type, &call->out, a->batch, a->heads, a->q_len, a->dim);
    if (a->lse)
        tensors[SDPA_LSE] = rows_of(SDPA_F32, &call->lse, a->batch, a->heads, a->q_len, 1);
    if (a->mask)
        tensors[SDPA_MASK] = rows_of(a->mask == MASK_F32 ? SDPA_F32 : type, &call->mask, a->batch,
                                     a->heads, a->q_len, a->kv_len);
}

static void set_lengths(const struct attention *a, const struct attention_call *call,
                        struct sdpa_tensor *tensors)
{
    tensors[SDPA_Q_COUNTS] = tensors[SDPA_KV_COUNTS] = list_of(SDPA_I32, a->batch);
    for (int slot = 0; slot < SDPA_OFFSETS; slot++) {
        if (!tensors[slot].type || !(is_of_keys(slot) ? call->keys : call->queries).starts)
            continue;
        tensors[slot].sizes[0] = a->batch;
        tensors[SDPA_OFFSETS + slot] = list_of(SDPA_I64, a->batch + 1);
    }
    if (!a->page)
        return;
    int64_t width = ceil_div(a->kv_len, a->page);
    int64_t stride = max64(call->pages_stride, width);
    tensors[SDPA_K_PAGES] = tensors[SDPA_V_PAGES] =
        (struct sdpa_tensor){SDPA_I32, {a->batch, 1, width, 1}, {stride, stride, 1, 1}};
}

status sdpa_form_of(const struct problem *problem, const struct attention_call *call,
                    struct sdpa_form *form)
{
    struct attention a = attention_of(problem);
    if (a.dim > WIDEST)
        return FAIL(STATUS_UNSUPPORTED, "it takes no dim over %d", WIDEST);
    if (a.kv_len == 0)
        return FAIL(STATUS_UNSUPPORTED, "it needs at least one key");
    if (a.softcap)
        return FAIL(STATUS_UNSUPPORTED, "it has no setting for soft-capping");
    if (a.unaligned)
        return FAIL(STATUS_UNSUPPORTED, "it takes only rows that are aligned to 16 bytes");

    bool ragged = a.q_lengths != LENGTHS_FIXED || a.kv_lengths != LENGTHS_FIXED;
    /* Where the diagonals coincide, cuDNN has more kernels for the top left one. */
    bool square = !ragged && a.q_len == a.kv_len;
    /* A sequence's only query is its last, and sees every key. */
    bool sees_all = a.q_len == 1 && !call->top_left && !a.window;
    bool causal = a.causal && !sees_all;
    *form = (struct sdpa_form){
        .scale = call->scale,
        .causal = causal,
        .bottom_right = causal && !call->top_left && !square,
        .window = a.window ? call->window : 0,
        .ahead = call->ahead,
        .kv_len = call->kv_len,
    };
    set_tensors(&a, call, form->tensors);
    if (ragged || a.page)
        set_lengths(&a, call, form->tensors);
    return STATUS_OK;
}

static bool is_offsets(int slot)
{
    return slot >= SDPA_OFFSETS && slot < 2 * SDPA_OFFSETS;
}

static bool is_in_table(const struct sdpa_form *form, int slot)
{
    return form->tensors[slot].type &&
           (is_offsets(slot) || slot == SDPA_Q_COUNTS || slot == SDPA_KV_COUNTS);
}

static size_t table_offset(const struct sdpa_form *form, int slot)
{
    int64_t bytes = 0;
    for (int before = 0; before < slot; before++)
        if (is_in_table(form, before))
            bytes += round_up(form->tensors[before].sizes[0] * (int64_t)sizeof(int64_t),
                              TABLE_ALIGNMENT);
    return (size_t)bytes;
}

size_t sdpa_table_bytes(const struct sdpa_form *form)
{
    return table_offset(form, SDPA_SLOTS);
}

static void fill_counts(struct attention_lengths lengths, int batch, int longest, int32_t *counts)
{
    for (int i = 0; i < batch; i++) {
        int64_t count = longest;
        if (lengths.starts)
            count = min64(count, lengths.starts[i + 1] - lengths.starts[i]);
        if (lengths.counts)
            count = min64(count, lengths.counts[i]);
        counts[i] = (int32_t)max64(count, 0);
    }
}

void sdpa_table_fill(const struct sdpa_form *form, const struct attention_call *call, char *table)
{
    fill_counts(call->queries, call->batch, call->q_len,
                (int32_t *)(table + table_offset(form, SDPA_Q_COUNTS)));
    fill_counts(call->keys, call->batch, call->kv_len,
                (int32_t *)(table + table_offset(form, SDPA_KV_COUNTS)));
    for (int slot = 0; slot < SDPA_OFFSETS; slot++) {
        const int *starts = (is_of_keys(slot) ? call->keys : call->queries).starts;
        int64_t *offsets = (int64_t *)(table + table_offset(form, SDPA_OFFSETS + slot));
        for (int i = 0; starts && form->tensors[slot].type && i <= call->batch; i++)
            offsets[i] = starts[i] * tensor_at(call, slot)->row_stride;
    }
}

void sdpa_addresses(const struct sdpa_form *form, const struct attention_call *call, char *table,
                    void *addresses[SDPA_SLOTS])
{
    for (int slot = 0; slot < SDPA_SLOTS; slot++) {
        if (!form->tensors[slot].type)
            addresses[slot] = NULL;
        else if (is_in_table(form, slot))
            addresses[slot] = table + table_offset(form, slot);
        else if (slot < SDPA_OFFSETS)
            addresses[slot] = tensor_at(call, slot)->data;
        else
            addresses[slot] = slot == SDPA_MASK ? call->mask.data : (void *)call->pages;
    }
}
