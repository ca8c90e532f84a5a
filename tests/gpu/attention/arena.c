#include "arena.h"

#include "jit/numbers.h"
#include "support/element.h"

enum { BOUNDARY = 256, GUARD_BYTES = 32 << 10, SPARE_PAGES = 2 };

static int64_t pages_per_sequence(const struct spec *spec)
{
    return ceil_div(spec->kv_len, spec->page_rows);
}

struct extents spec_extents(const struct spec *spec, enum operand operand)
{
    if (operand == OPERAND_MASK)
        return (struct extents){{spec->batch, spec->heads, spec->q_len}, spec->kv_len};
    bool of_keys = operand == OPERAND_K || operand == OPERAND_V;
    int64_t heads = of_keys ? spec->kv_heads : spec->heads;
    int64_t rows = of_keys ? spec->kv_len : spec->q_len;
    int64_t width = operand == OPERAND_LSE ? 1 : spec->dim;
    if (of_keys && spec->page_rows)
        return (struct extents){
            {spec->batch * pages_per_sequence(spec) + SPARE_PAGES, heads, spec->page_rows}, width};
    if ((of_keys ? spec->keys : spec->queries) == SPACING_PACKED)
        return (struct extents){{1, heads, spec->batch * (rows + SPARE_ROWS) + SPARE_ROWS}, width};
    return (struct extents){{spec->batch, heads, rows}, width};
}

/* `next` is the address after the last guard. */
static void *take(uintptr_t *next, int64_t bytes)
{
    void *start = (void *)*next;
    *next += round_up(bytes, BOUNDARY) + GUARD_BYTES;
    return start;
}

static jit_rows take_rows(uintptr_t *next, const struct storage *storage, struct extents extents,
                          jit_dtype dtype)
{
    static const enum axis innermost_first[ORDERS][AXES] = {
        [ORDER_BHSD] = {AXIS_ROW, AXIS_HEAD, AXIS_BATCH},
        [ORDER_BSHD] = {AXIS_HEAD, AXIS_ROW, AXIS_BATCH},
        [ORDER_SBHD] = {AXIS_HEAD, AXIS_BATCH, AXIS_ROW},
        [ORDER_HBSD] = {AXIS_ROW, AXIS_BATCH, AXIS_HEAD},
    };
    int64_t strides[AXES] = {0};
    int64_t size = extents.width;
    for (int i = 0; i < AXES; i++) {
        enum axis axis = innermost_first[storage->order][i];
        if (!storage->shared[axis]) {
            strides[axis] = size + storage->padding[axis];
            size = strides[axis] * max64(extents.along[axis], 1);
        }
    }
    int64_t bytes = element_bytes(dtype);
    uintptr_t start = (uintptr_t)take(next, (storage->offset + size) * bytes);
    return (jit_rows){(void *)(start + storage->offset * bytes), strides[AXIS_BATCH],
                      strides[AXIS_HEAD], strides[AXIS_ROW]};
}

static void take_operand(uintptr_t *next, const struct spec *spec, enum operand operand,
                         jit_attention_args *args)
{
    operand_set_rows(args, operand,
                     take_rows(next, &spec->storage[operand], spec_extents(spec, operand),
                               operand_dtype(args, operand)));
}

static jit_rows from_head(jit_rows rows, int64_t head, jit_dtype dtype)
{
    rows.data = (void *)((uintptr_t)rows.data + head * rows.head_stride * element_bytes(dtype));
    return rows;
}

static void take_fused(uintptr_t *next, const struct spec *spec, jit_attention_args *args)
{
    struct extents all = spec_extents(spec, OPERAND_K);
    struct extents q = spec_extents(spec, OPERAND_Q);
    bool with_q =
        q.along[AXIS_BATCH] == all.along[AXIS_BATCH] && q.along[AXIS_ROW] == all.along[AXIS_ROW];
    int64_t first_key_head = with_q ? spec->heads : 0;
    all.along[AXIS_HEAD] = first_key_head + 2 * spec->kv_heads;
    args->q = take_rows(next, &spec->storage[OPERAND_K], all, spec->dtype);
    args->k = from_head(args->q, first_key_head, spec->dtype);
    args->v = from_head(args->k, spec->kv_heads, spec->dtype);
    if (!with_q)
        take_operand(next, spec, OPERAND_Q, args);
}

static void take_tables(uintptr_t *next, const struct spec *spec, jit_attention_args *args)
{
    const int64_t entry = sizeof(int32_t);
    if (spec->queries != SPACING_FIXED)
        *(spec->queries == SPACING_PACKED ? &args->q_starts : &args->q_lens) =
            take(next, (spec->batch + 1) * entry);
    if (spec->keys != SPACING_FIXED)
        *(spec->keys == SPACING_PACKED ? &args->kv_starts : &args->kv_lens) =
            take(next, (spec->batch + 1) * entry);
    if (spec->page_rows) {
        args->page_rows = spec->page_rows;
        args->pages_stride = pages_per_sequence(spec) + spec->kv_len % 3;
        args->pages = take(next, spec->batch * args->pages_stride * entry);
    }
}

static jit_attention_args args_without_memory(const struct spec *spec)
{
    jit_attention_args args;
    jit_attention_args_init(&args, sizeof args);
    args.batch = spec->batch;
    args.heads = spec->heads;
    args.kv_heads = spec->kv_heads;
    args.q_len = spec->q_len;
    args.kv_len = spec->kv_len;
    args.dim = spec->dim;
    args.dtype = spec->dtype;
    args.mask_dtype = spec->mask;
    args.causal = spec->causal;
    args.window = spec->window;
    args.ahead = spec->ahead;
    args.softcap = spec->softcap;
    args.max_sms = spec->max_sms;
    if (spec->scale != 0)
        args.scale = spec->scale;
    return args;
}

struct arena arena_at(const struct spec *spec, uintptr_t address)
{
    struct arena arena = {args_without_memory(spec)};
    uintptr_t next = address + GUARD_BYTES;
    take_tables(&next, spec, &arena.args);
    if (spec->fused)
        take_fused(&next, spec, &arena.args);
    for (enum operand operand = OPERAND_Q; operand <= OPERAND_V && !spec->fused; operand++)
        take_operand(&next, spec, operand, &arena.args);
    if (spec->mask)
        take_operand(&next, spec, OPERAND_MASK, &arena.args);
    arena.outputs = next - GUARD_BYTES - address;
    take_operand(&next, spec, OPERAND_OUT, &arena.args);
    if (spec->lse)
        take_operand(&next, spec, OPERAND_LSE, &arena.args);
    arena.bytes = next - address;
    return arena;
}

struct arena arena_nowhere(const struct spec *spec)
{
    return arena_at(spec, (uintptr_t)1 << 40);
}
