/* Format 1, written out in the order of its description. */
#include "jit/numbers.h"
#include "reference.h"

struct writer {
    const jit_quantise_args *args;
    unsigned char *packed;
    size_t bytes;
};

static void put(struct writer *writer, uint64_t bits, int bytes)
{
    if (writer->packed)
        memcpy(writer->packed + writer->bytes, &bits, (size_t)bytes);
    writer->bytes += (size_t)bytes;
}

static bool is_read(const struct writer *writer, struct position at)
{
    return writer->packed && at.row < writer->args->rows && at.column < writer->args->columns;
}

static struct position moved(struct position at, int rows, int columns)
{
    return (struct position){at.matrix, at.row + rows, at.column + columns};
}

static void put_header(struct writer *writer)
{
    const jit_quantise_args *args = writer->args;
    bool is_int4 = args->codes.dtype == JIT_INT4;
    size_t end = writer->bytes + 256;
    for (const char *letter = "jitgemm4"; *letter; letter++)
        put(writer, (unsigned char)*letter, 1);
    put(writer, 1, 4);
    put(writer, args->codes.dtype, 4);
    put(writer, is_int4 ? args->scales.dtype : 0, 4);
    put(writer, 0, 4);
    put(writer, (uint64_t)args->rows, 8);
    put(writer, (uint64_t)args->columns, 8);
    put(writer, (uint64_t)(is_int4 ? args->group : reference_group(args).columns), 8);
    while (writer->bytes < end)
        put(writer, 0, 1);
}

static void put_word(struct writer *writer, struct position slice, int lane)
{
    int g = lane / 4;
    int q = lane % 4;
    uint32_t word = 0;
    for (int i = 0; i < 8; i++) {
        struct position at = moved(slice, g + 8 * (i % 2), 2 * q + 8 * (i / 2 % 2) + i / 4);
        if (is_read(writer, at))
            word |= reference_code(writer->args, at) << 4 * i;
    }
    put(writer, word, 4);
}

static uint64_t scale_bits(const jit_quantise_args *args, struct position at)
{
    const unsigned char *scales = args->scales.data;
    int64_t index = reference_scale_index(args, at);
    if (args->codes.dtype == JIT_INT4)
        return element_load(scales + 2 * index, 2);
    return args->codes.dtype == JIT_NVFP4 ? scales[index] & 0x7f : scales[index];
}

static uint64_t zero_point_bits(const jit_quantise_args *args, struct position at)
{
    int point = args->zero_points ? args->zero_points[reference_scale_index(args, at)] : 8;
    return element_encode(args->scales.dtype, point + (args->scales.dtype == JIT_F16 ? 1024 : 128));
}

static void put_entry(struct writer *writer, struct position first)
{
    const jit_quantise_args *args = writer->args;
    const struct position lines[] = {first, moved(first, 8, 0)};
    for (int i = 0; i < 2; i++)
        put(writer, is_read(writer, lines[i]) ? scale_bits(args, lines[i]) : 0,
            reference_scale_bytes(args->codes.dtype));
    for (int i = 0; i < 2 && args->codes.dtype == JIT_INT4; i++)
        put(writer, is_read(writer, lines[i]) ? zero_point_bits(args, lines[i]) : 0, 2);
}

static void put_block(struct writer *writer, struct position block)
{
    const jit_quantise_args *args = writer->args;
    bool by_rows = args->codes.dtype == JIT_INT4 && args->group == 0;
    int group = by_rows ? 128 : (int)min64(reference_group(args).columns, 128);
    for (int band = 0; band < 4; band++)
        for (int half = 0; half < 2; half++)
            for (int lane = 0; lane < 32; lane++)
                for (int slice = 0; slice < 4; slice++)
                    put_word(writer, moved(block, 16 * band, 64 * half + 16 * slice), lane);
    for (int band = 0; band < 4; band++)
        for (int g = 0; g < 8; g++)
            for (int k = 0; k < 128; k += group)
                put_entry(writer, moved(block, 16 * band + g, k));
}

size_t reference_pack(const jit_quantise_args *args, unsigned char *packed)
{
    struct writer writer = {args};
    writer.packed = packed;
    for (struct position at = {0}; at.matrix < args->batch; at.matrix++) {
        put_header(&writer);
        for (at.row = 0; at.row < args->rows; at.row += 64)
            for (at.column = 0; at.column < args->columns; at.column += 128)
                put_block(&writer, at);
    }
    return writer.bytes;
}
