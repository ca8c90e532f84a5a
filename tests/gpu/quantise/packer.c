/* Format 1's header, and the way from a call's plain layout to the blocks of support/packer.h. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "reference.h"
#include "support/gpu.h"
#include "support/packer.h"

static void write_header(const jit_quantise_args *args, unsigned char *packed)
{
    bool is_int4 = args->codes.dtype == JIT_INT4;
    const struct {
        char magic[8];
        uint32_t format, dtype, activations, unused;
        int64_t rows, columns, group;
    } header = {
        {'j', 'i', 't', 'g', 'e', 'm', 'm', '4'},
        1,
        args->codes.dtype,
        is_int4 ? args->scales.dtype : 0,
        0,
        args->rows,
        args->columns,
        is_int4 ? args->group : reference_group(args).columns,
    };
    memset(packed, 0, JIT_PACK_HEADER_BYTES);
    memcpy(packed, &header, sizeof header);
}

static uint16_t scale_bits(const jit_quantise_args *args, int64_t index)
{
    const unsigned char *scales = args->scales.data;
    if (args->codes.dtype == JIT_INT4)
        return (uint16_t)element_load(scales + 2 * index, 2);
    return args->codes.dtype == JIT_NVFP4 ? scales[index] & 0x7f : scales[index];
}

static void write_blocks(const jit_quantise_args *args, int64_t matrix, struct unpacked weights,
                         unsigned char *blocks)
{
    int64_t groups = ceil_div(args->columns, weights.group);
    uint8_t *codes = host_allocate(args->rows * args->columns, 1);
    uint16_t *scales = host_allocate(args->rows * groups, sizeof *scales);
    uint8_t *zero_points = host_allocate(args->rows * groups, 1);
    for (int64_t i = 0; i < args->rows * args->columns; i++)
        codes[i] = (uint8_t)reference_code(
            args, (struct position){matrix, i / args->columns, i % args->columns});
    for (int64_t i = 0; i < args->rows * groups; i++) {
        int64_t index = reference_scale_index(
            args, (struct position){matrix, i / groups, i % groups * weights.group});
        scales[i] = scale_bits(args, index);
        zero_points[i] =
            args->zero_points && weights.dtype == JIT_INT4 ? args->zero_points[index] : 8;
    }
    weights.codes = codes;
    weights.scales = scales;
    weights.zero_points = zero_points;
    packer_write(&weights, blocks);
    free(codes);
    free(scales);
    free(zero_points);
}

size_t reference_pack(const jit_quantise_args *args, unsigned char *packed)
{
    bool by_rows = args->codes.dtype == JIT_INT4 && args->group == 0;
    const struct unpacked weights = {
        args->codes.dtype,
        args->scales.dtype,
        args->rows,
        args->columns,
        by_rows ? round_up(max64(args->columns, 1), 128) : reference_group(args).columns,
        args->rows,
    };
    int64_t stride = JIT_PACK_HEADER_BYTES + packer_bytes(&weights);
    for (int64_t matrix = 0; packed && matrix < args->batch; matrix++) {
        write_header(args, packed + matrix * stride);
        write_blocks(args, matrix, weights, packed + matrix * stride + JIT_PACK_HEADER_BYTES);
    }
    return (size_t)(args->batch * stride);
}
