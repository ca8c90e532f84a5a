#include "host/attention/hopper_maps.h"

#include "jit/tensor_map.h"

/* Of a side whose extent only the caller's tables know. */
static const int64_t any_index = (int64_t)INT32_MAX + 1;

struct sides {
    int64_t rows, ends, heads, batch;
    int box_rows;
};

/* `ends` is 1 where all the rows are valid. */
static status make(const struct attention *a, const struct attention_tensor *tensor,
                   struct sides sides, struct tensor_map *map)
{
    int64_t row_bytes = tensor->row_stride * ATTENTION_ELEMENT_BYTES;
    const struct map_layout layout = {
        .rank = 5,
        .sizes = {(cuuint64_t)a->dim, (cuuint64_t)sides.rows, (cuuint64_t)sides.ends,
                  (cuuint64_t)sides.heads, (cuuint64_t)sides.batch},
        .steps = {(cuuint64_t)row_bytes, (cuuint64_t)row_bytes,
                  (cuuint64_t)(tensor->head_stride * ATTENTION_ELEMENT_BYTES),
                  (cuuint64_t)(tensor->batch_stride * ATTENTION_ELEMENT_BYTES)},
        .box = {HEAD_SLAB, (cuuint32_t)sides.box_rows},
        .type = CU_TENSOR_MAP_DATA_TYPE_UINT16,
        .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
    };
    uintptr_t early = sides.ends > 1 ? (uintptr_t)sides.rows * (uintptr_t)row_bytes : 0;
    return tensor_map_make(&layout, (const void *)((uintptr_t)tensor->data - early), (void *)map);
}

status hopper_maps_make(const struct attention *attention, int query_rows, int key_rows,
                        struct hopper_attention *arguments)
{
    const struct attention *a = attention;
    int64_t ends = a->q_lengths || a->kv_lengths ? any_index : 1;
    struct sides queries = {a->q_len, ends, a->heads, a->batch, query_rows};
    struct sides keys = {a->kv_len, ends, a->kv_heads, a->batch, key_rows};
    if (a->page)
        keys = (struct sides){a->page, any_index, a->kv_heads, any_index, key_rows};
    TRY(make(a, &arguments->call.q, queries, &arguments->q));
    TRY(make(a, &arguments->call.k, keys, &arguments->k));
    return make(a, &arguments->call.v, keys, &arguments->v);
}
