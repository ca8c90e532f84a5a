#include "host/attention/hopper_maps.h"

#include "jit/tensor_map.h"

struct sides {
    int64_t rows, heads;
    int box_rows;
    bool ragged;
};

static cuuint64_t bytes_of(int64_t elements)
{
    return (cuuint64_t)elements * ATTENTION_ELEMENT_BYTES;
}

static status make(const struct attention *a, const struct attention_tensor *tensor,
                   struct sides sides, struct tensor_map *map)
{
    struct map_layout layout = {
        .rank = 4,
        .sizes = {(cuuint64_t)a->dim, (cuuint64_t)sides.rows, (cuuint64_t)sides.heads,
                  (cuuint64_t)a->batch},
        .steps = {bytes_of(tensor->row_stride), bytes_of(tensor->head_stride),
                  bytes_of(tensor->batch_stride)},
        .box = {HEAD_SLAB, (cuuint32_t)sides.box_rows},
        .type = CU_TENSOR_MAP_DATA_TYPE_UINT16,
        .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
    };
    if (sides.ragged) {
        layout.sizes[1] = (cuuint64_t)sides.box_rows;
        layout.sizes[2] = 1ULL << (OFFSET_HIGH_SHIFT - OFFSET_LOW_SHIFT);
        layout.sizes[3] = 1ULL << (64 - OFFSET_HIGH_SHIFT);
        layout.steps[1] = 1ULL << OFFSET_LOW_SHIFT;
        layout.steps[2] = 1ULL << OFFSET_HIGH_SHIFT;
    }
    return tensor_map_make(&layout, tensor->data, (void *)map);
}

status hopper_maps_make(const struct attention *attention, int query_rows, int key_rows,
                        struct hopper_attention *arguments)
{
    const struct attention *a = attention;
    bool ragged = a->q_lengths || a->kv_lengths;
    const struct sides queries = {a->q_len, a->heads, query_rows, ragged};
    const struct sides keys = {a->kv_len, a->kv_heads, key_rows, ragged || a->page};
    TRY(make(a, &arguments->call.q, queries, &arguments->q));
    TRY(make(a, &arguments->call.k, keys, &arguments->k));
    return make(a, &arguments->call.v, keys, &arguments->v);
}
