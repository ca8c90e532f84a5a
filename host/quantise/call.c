/* The public calls that quantise, dequantise and pack. */
#include "host/public.h"
#include "host/quantise/arguments.h"
#include "host/quantise/header.h"

void jit_quantise_args_init(jit_quantise_args *args, size_t size)
{
    const jit_quantise_args defaults = {.size = size, .batch = 1, .per = JIT_PER_MATRIX};
    public_init(args, size, &defaults, sizeof defaults);
}

static bool is_empty(const struct quantise *q)
{
    return q->rows == 0 || q->columns == 0 || q->batch == 0;
}

static status convert(const jit_quantise_args *args, int action, void *packed, CUstream stream)
{
    struct quantise q;
    TRY(quantise_read_problem(args, action, &q));
    if (is_empty(&q))
        return STATUS_OK;
    struct quantise_call call;
    TRY(quantise_read_call(args, &q, packed, &call));
    const struct problem problem = quantise_problem(&q);
    const struct call_options options = public_options(args->tune, NULL, 0, stream);
    return dispatch(&problem, &call, &options);
}

jit_status jit_quantise(const jit_quantise_args *args, struct CUstream_st *stream)
{
    return publish(convert(args, ACTION_QUANTISE, NULL, stream));
}

jit_status jit_dequantise(const jit_quantise_args *args, struct CUstream_st *stream)
{
    return publish(convert(args, ACTION_DEQUANTISE, NULL, stream));
}

jit_status jit_pack(const jit_quantise_args *args, int64_t format, void *packed,
                    struct CUstream_st *stream)
{
    status outcome = header_check_format("format", format);
    return publish(outcome == STATUS_OK ? convert(args, ACTION_PACK, packed, stream) : outcome);
}

static status count_packed_bytes(const jit_quantise_args *args, int64_t format, size_t *bytes)
{
    if (!bytes)
        return FAIL(STATUS_INVALID, "bytes is NULL");
    *bytes = 0;
    struct quantise q;
    TRY(header_check_format("format", format));
    TRY(quantise_read_problem(args, ACTION_PACK, &q));
    if (!is_empty(&q))
        *bytes = (size_t)quantise_bytes(&q, PART_PACKED);
    return STATUS_OK;
}

jit_status jit_pack_bytes(const jit_quantise_args *args, int64_t format, size_t *bytes)
{
    return publish(count_packed_bytes(args, format, bytes));
}

jit_status jit_pack_read_header(const void *copy, size_t bytes, jit_packed *packed)
{
    status outcome = public_check_size("packed", "jit_packed", packed, sizeof *packed,
                                       "set it to sizeof (jit_packed)");
    if (outcome != STATUS_OK)
        return publish(outcome);
    const jit_packed blank = {.size = packed->size};
    public_init(packed, blank.size, &blank, sizeof blank);
    return publish(header_read(copy, bytes, packed));
}
