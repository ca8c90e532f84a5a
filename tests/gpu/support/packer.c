#include "packer.h"

#include "element.h"

enum {
    BLOCK_LINES = 64,
    BLOCK_DEPTH = 128,
    CODE_BYTES = BLOCK_LINES * BLOCK_DEPTH / 2,
    BAND_LINES = 16,
    SLICE_DEPTH = 16,
    SLICES_IN_HALF = 4,
    LANES = 32,
};

static int64_t pieces(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static int64_t entries_along_k(const struct unpacked *weights)
{
    return pieces(BLOCK_DEPTH, weights->group);
}

static int64_t entry_bytes(const struct unpacked *weights)
{
    return weights->dtype == JIT_INT4 ? 8 : 2;
}

static int64_t block_bytes(const struct unpacked *weights)
{
    return CODE_BYTES + BLOCK_LINES / 2 * entries_along_k(weights) * entry_bytes(weights);
}

int64_t packer_bytes(const struct unpacked *weights)
{
    return pieces(weights->lines, BLOCK_LINES) * pieces(weights->depth, BLOCK_DEPTH) *
           block_bytes(weights);
}

/* `line` and `k` count from the block's corner. */
static void put_code(unsigned char *block, int64_t line, int64_t k, unsigned code)
{
    int64_t slice = k / SLICE_DEPTH;
    int64_t lane = 4 * (line % 8) + k % 8 / 2;
    int64_t half = line / BAND_LINES * 2 + slice / SLICES_IN_HALF;
    int64_t word = (half * LANES + lane) * SLICES_IN_HALF + slice % SLICES_IN_HALF;
    int64_t nibble = line / 8 % 2 + 2 * (k / 8 % 2) + 4 * (k % 2);
    block[4 * word + nibble / 2] |= (unsigned char)(code << 4 * (nibble % 2));
}

/* `index` is the scale's, in its array. */
static void put_scale(const struct unpacked *weights, unsigned char *block, int64_t line, int64_t k,
                      int64_t index)
{
    int64_t pair = line / BAND_LINES * 8 + line % 8;
    int64_t second = line / 8 % 2;
    int64_t number = pair * entries_along_k(weights) + k / weights->group;
    unsigned char *entry = block + CODE_BYTES + number * entry_bytes(weights);
    if (weights->dtype != JIT_INT4) {
        entry[second] = (unsigned char)weights->scales[index];
        return;
    }
    double base = weights->activations == JIT_BF16 ? 128 : 1024;
    memcpy(entry + 2 * second, &weights->scales[index], 2);
    element_store(weights->activations, base + weights->zero_points[index], entry + 4 + 2 * second);
}

void packer_write(const struct unpacked *weights, unsigned char *blocks)
{
    const int64_t depth = weights->depth;
    const int64_t group = weights->group;
    const int64_t step = group < BLOCK_DEPTH ? group : BLOCK_DEPTH;
    const int64_t bytes = block_bytes(weights);
    memset(blocks, 0, (size_t)packer_bytes(weights));
    for (int64_t line = 0; line < weights->lines; line++) {
        unsigned char *first = blocks + line / BLOCK_LINES * pieces(depth, BLOCK_DEPTH) * bytes;
        int64_t source = line % weights->period;
        for (int64_t k = 0; k < depth; k++)
            put_code(first + k / BLOCK_DEPTH * bytes, line % BLOCK_LINES, k % BLOCK_DEPTH,
                     weights->codes[source * depth + k]);
        for (int64_t k = 0; k < depth; k += step)
            put_scale(weights, first + k / BLOCK_DEPTH * bytes, line % BLOCK_LINES, k % BLOCK_DEPTH,
                      source * pieces(depth, group) + k / group);
    }
}
