#include "host/quantise/header.h"

#include <assert.h>
#include <inttypes.h>

static const char magic[] = "jitgemm4";

static_assert((int)JIT_PACK_HEADER_BYTES == (int)PACKED_HEADER_BYTES, "one header");
static_assert(sizeof(struct packed_header) == 48, "it has no padding");
static_assert((int)JIT_E4M3 == (int)GEMM_E4M3 && (int)JIT_MXFP4 == (int)GEMM_MXFP4,
              "codes have the same values in both lists");

status header_check_format(const char *name, int64_t format)
{
    if (format == JIT_PACK_FORMAT)
        return STATUS_OK;
    return FAIL(format > JIT_PACK_FORMAT ? STATUS_UNSUPPORTED : STATUS_INVALID,
                "%s is %" PRId64 ", but this release's JIT_PACK_FORMAT is %d", name, format,
                JIT_PACK_FORMAT);
}

struct packed_header header_for(const struct quantise *q)
{
    bool is_int4 = q->format == GEMM_INT4;
    struct packed_header header = {
        .format = JIT_PACK_FORMAT,
        .dtype = (unsigned)q->format,
        .activations = !is_int4                     ? 0
                       : q->scale_dtype == GEMM_F16 ? JIT_F16
                                                    : JIT_BF16,
        .rows = q->rows,
        .columns = q->columns,
        .group = is_int4 ? q->group : quantise_fixed_group(q),
    };
    memcpy(header.magic, magic, sizeof header.magic);
    return header;
}

/* Whether packing some problem gives these very bytes. */
static bool is_sound(const struct packed_header *header, const void *copy, struct quantise *q)
{
    *q = (struct quantise){
        .rows = header->rows,
        .columns = header->columns,
        .dtype = header->activations == JIT_F16 ? GEMM_F16 : GEMM_BF16,
        .format = header->dtype,
        .action = ACTION_PACK,
        .scales = SCALE_TENSOR,
        .group = header->group,
        .batch = 1,
    };
    if (q->rows <= 0 || q->columns <= 0 || q->group < 0 || q->format > GEMM_MXFP4 ||
        quantise_make_canonical(q) != STATUS_OK)
        return false;
    static const char zeros[PACKED_HEADER_BYTES - sizeof *header];
    const struct packed_header expected = header_for(q);
    return memcmp(copy, &expected, sizeof expected) == 0 &&
           memcmp((const char *)copy + sizeof expected, zeros, sizeof zeros) == 0;
}

status header_read(const void *copy, size_t bytes, jit_packed *packed)
{
    if (!copy)
        return FAIL(STATUS_INVALID, "copy is NULL");
    if (bytes < PACKED_HEADER_BYTES)
        return FAIL(STATUS_INVALID, "bytes is %zu, but a header has %d", bytes,
                    PACKED_HEADER_BYTES);
    struct packed_header header;
    memcpy(&header, copy, sizeof header);
    if (memcmp(header.magic, magic, sizeof header.magic) != 0)
        return FAIL(STATUS_INVALID, "this is not jit_pack's data, which starts with \"%s\"", magic);
    TRY(header_check_format("the header's format", header.format));
    struct quantise q;
    if (!is_sound(&header, copy, &q))
        return FAIL(STATUS_INVALID, "the packed matrix's header is damaged");
    *packed = (jit_packed){
        .size = packed->size,
        .format = header.format,
        .rows = header.rows,
        .columns = header.columns,
        .group = header.group,
        .bytes = (size_t)quantise_bytes(&q, PART_PACKED),
        .dtype = (jit_dtype)header.dtype,
        .activations = (jit_dtype)header.activations,
    };
    return STATUS_OK;
}
