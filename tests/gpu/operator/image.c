#include "image.h"

#include <math.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"
#include "tests/support/random.h"

enum { BOUNDARY = 16, GUARD_BYTES = 8192, LAST_POSITION = 1 << 20 };

double block_decode(const struct block_image *block, const unsigned char *at)
{
    uint64_t bits = element_load(at, block->element_bytes);
    return block->dtype == JIT_I32 ? (int32_t)bits : element_decode(block->dtype, bits);
}

void block_store(const struct block_image *block, struct position position, double value)
{
    unsigned char *at = block->bytes + block_offset(block, position);
    if (block->dtype == JIT_I32)
        memcpy(at, &(int32_t){(int32_t)value}, sizeof(int32_t));
    else
        element_store(block->dtype, value, at);
}

/* One row of x in the making. */
struct line {
    const struct spec *spec;
    struct random *random;
    int64_t kind; /* any number, which picks the row's hardship */
    bool marked;  /* of the element at hand: true for about two in a row */
    double usual; /* a normal number for that element */
};

static double hard_logit(const struct line *line)
{
    bool narrow = line->spec->of[PART_X].dtype == JIT_F16;
    double huge = (narrow ? 6e4 : 3e38) / fmax(fabs(line->spec->scale), 1);
    const double choices[] = {
        line->marked ? huge : line->usual,
        huge * (double)random_between(line->random, -1, 1),
        -huge,
        line->usual - 1e4,
        line->usual * 60,
        line->usual > 0 ? line->usual : -INFINITY,
        line->marked ? line->usual - 300 : -INFINITY,
        -INFINITY,
        line->marked ? INFINITY : line->usual,
        line->marked ? NAN : line->usual,
        line->marked ? NAN : -INFINITY,
    };
    return copysign(1, line->spec->scale) * choices[line->kind % COUNT_OF(choices)];
}

static double hard_for_a_norm(const struct line *line)
{
    double mean = line->spec->of[PART_X].dtype == JIT_F32 ? 1e4 : 64;
    const double choices[] = {
        line->usual + mean,
        line->usual - mean,
        0,
        3.3,
        -700.7,
        line->usual * 1e-4,
        line->marked ? 1e4 : line->usual,
        line->marked ? INFINITY : line->usual,
        line->marked ? NAN : line->usual,
    };
    return choices[line->kind % COUNT_OF(choices)];
}

/* The value, or its neighbour further from 0, whichever puts the marked elements on top. */
static double barely_ahead(const struct line *line, double value)
{
    jit_dtype dtype = line->spec->of[PART_X].dtype;
    bool is_further = signbit(value) ? !line->marked : line->marked;
    return element_decode(dtype, element_encode(dtype, value) + is_further);
}

static double hard_for_a_maximum(const struct line *line)
{
    const double choices[] = {
        line->marked ? 9 : line->usual,
        line->marked ? -9 : line->usual - 20,
        copysign(0, line->usual),
        barely_ahead(line, 1),
        barely_ahead(line, -1),
        barely_ahead(line, 0),
        barely_ahead(line, -0.0),
        -INFINITY,
        line->marked ? INFINITY : line->usual,
        line->marked ? NAN : line->usual,
        line->marked ? NAN : copysign(INFINITY, line->usual),
    };
    return choices[line->kind % COUNT_OF(choices)];
}

static double hard_value(const struct line *line)
{
    jit_op op = line->spec->op;
    if (op == JIT_OP_SOFTMAX)
        return hard_logit(line);
    if (op_normalises(op))
        return hard_for_a_norm(line);
    if (op == JIT_OP_MAX || op == JIT_OP_ARGMAX)
        return hard_for_a_maximum(line);
    if (op_reduces(op) && line->marked && line->kind % 4 == 0)
        return line->kind % 8 ? NAN : copysign(INFINITY, line->usual);
    return ldexp(line->usual, (int)random_between(line->random, -12, 12));
}

static void fill_values(const struct image *image, enum part part, struct position at,
                        struct random *random)
{
    const struct spec *spec = &image->spec;
    const struct block_image *block = &image->of[part];
    const int64_t length = block->layout.length;
    bool hard = spec->values == VALUES_HARD && part == PART_X;
    struct line line = {spec, random, random_between(random, 0, INT32_MAX)};
    for (; at.place < length; at.place++) {
        uint64_t bits = random_bits(random);
        line.marked = bits % (uint64_t)length < 2;
        line.usual = random_normal(random);
        if (hard && spec->op == JIT_OP_TRANSPOSE && spec->of[PART_Y].dtype == block->dtype)
            memcpy(block->bytes + block_offset(block, at), &bits, (size_t)block->element_bytes);
        else if (spec->values == VALUES_WHOLE)
            block_store(block, at, (double)(bits % 5) - 2);
        else
            block_store(block, at, hard ? hard_value(&line) : line.usual);
    }
}

/* No two rows go to one. Some are out of range. */
static void fill_indices(const struct image *image, enum part part, struct position at,
                         struct random *random)
{
    const int64_t prime = 1000000007;
    int64_t count = part == PART_X_ROWS ? image->spec.x_row_count : image->spec.y_row_count;
    const int64_t strays[] = {-1, count, count + 1, INT32_MIN, INT32_MAX};
    int64_t first = random_between(random, 0, count);
    for (; at.place < image->spec.rows; at.place++) {
        bool stray = random_one_in(random, 9) || (at.place >= count && part == PART_Y_ROWS);
        int64_t index = stray ? RANDOM_CHOICE(random, strays) : (first + at.place * prime) % count;
        block_store(&image->of[part], at, (double)index);
    }
}

static void fill_line(const struct image *image, enum part part, struct position at)
{
    const struct block_image *block = &image->of[part];
    struct random random = {image->spec.seed};
    random.state = random_bits(&random) + part + ((uint64_t)at.batch << 8);
    random.state = random_bits(&random) + (uint64_t)at.line;
    if (part < PART_X_ROWS)
        fill_values(image, part, at, &random);
    else if (part < PART_POSITIONS)
        fill_indices(image, part, at, &random);
    for (; part >= PART_POSITIONS && at.place < block->layout.length; at.place++)
        block_store(block, at,
                    part == PART_POSITIONS
                        ? (double)(random_between(&random, 0, LAST_POSITION) >> at.place % 4 * 5)
                        : pow(1e4, -(double)at.place / (double)block->layout.length));
}

static struct block_image block_open(const struct spec *spec, enum part part)
{
    struct block_image block = {.layout = spec_layout(spec, part),
                                .dtype = spec->of[part].dtype,
                                .element_bytes = spec_element_bytes(spec, part)};
    block.start = spec->of[part].placement.offset * block.element_bytes;
    block.start += spec->site == SITE_BEFORE_FENCE ? GUARD_BYTES : 0;
    block.size = block.start + max64(block.layout.span, 1) * block.element_bytes;
    if (spec->site != SITE_ALLOCATED)
        block.size = round_up(block.size, BOUNDARY);
    block.size += spec->site == SITE_AFTER_FENCE ? GUARD_BYTES : 0;
    block.bytes = memset(host_allocate(block.size, 1), POISON_BYTE, (size_t)block.size);
    return block;
}

struct image image_open(const struct spec *spec)
{
    struct image image = {*spec};
    for (enum part part = 0; part < PARTS; part++) {
        if (!spec->of[part].dtype || spec->of[part].over)
            continue;
        image.of[part] = block_open(spec, part);
        const struct layout *layout = &image.of[part].layout;
        for (int64_t i = 0; part >= OUTPUTS && i < layout->copies * layout->lines; i++)
            fill_line(&image, part, layout_line(layout, i));
    }
    return image;
}

void image_close(const struct image *image)
{
    for (enum part part = 0; part < PARTS; part++)
        free(image->of[part].bytes);
}
