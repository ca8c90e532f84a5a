#include "image.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"
#include "tests/support/random.h"

enum { BOUNDARY = 256, PALETTE_SIZE = 4096, SHOWN_ENTRIES = 12 };

/* The first sequence is long, so that every call has work. */
static int64_t draw_length(struct random *random, int64_t batch, int64_t bound)
{
    int64_t any = random_between(random, 0, bound);
    if (batch == 0)
        return bound - (random_one_in(random, 3) ? 0 : any / 2);
    const int64_t choices[] = {
        any, any, any, any, any / 64 * 64, any / 64 * 64 + 1, 0, 1, bound, bound + SPARE_ROWS};
    return min64(RANDOM_CHOICE(random, choices), bound + SPARE_ROWS);
}

static void fill_lengths(struct random *random, const int32_t *counts, const int32_t *starts,
                         int64_t batch, int64_t bound)
{
    int32_t *table = (int32_t *)(counts ? counts : starts);
    if (starts)
        table[0] = random_one_in(random, 4) ? SPARE_ROWS : 0;
    for (int64_t i = 0; i < batch && table; i++) {
        int32_t length = (int32_t)draw_length(random, i, bound);
        const int32_t none[] = {0, 0, -1, INT32_MIN};
        const int32_t over[] = {length, INT32_MAX};
        if (starts)
            table[i + 1] = table[i] + length;
        else if (length > bound)
            table[i] = RANDOM_CHOICE(random, over);
        else
            table[i] = length > 0 ? length : RANDOM_CHOICE(random, none);
    }
}

/* Beyond a sequence's length the table names no page, or one that holds NaN. */
static void fill_pages(struct random *random, const struct image *image)
{
    const jit_attention_args *args = &image->arena.args;
    int64_t count = spec_extents(&image->spec, OPERAND_K).along[AXIS_BATCH];
    int32_t *shuffled = host_allocate(count, sizeof *shuffled);
    for (int32_t i = 0; i < count; i++) {
        int64_t other = random_between(random, 0, i);
        shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
    const int32_t junk[] = {-1, INT32_MAX, 1 << 24, shuffled[count - 1]};
    int32_t *entry = (int32_t *)args->pages;
    for (int64_t batch = 0, used = 0; batch < args->batch; batch++)
        for (int64_t page = 0; page < args->pages_stride; page++)
            *entry++ = page * args->page_rows < key_count(args, batch)
                           ? shuffled[used++]
                           : RANDOM_CHOICE(random, junk);
    free(shuffled);
}

static double scale_of(const struct spec *spec)
{
    return spec->scale != 0 ? spec->scale : 1 / sqrt((double)spec->dim);
}

static double draw_element(struct random *random, const struct spec *spec, enum operand operand)
{
    double normal = random_normal(random);
    if (spec->scores == SCORES_LARGE && operand != OPERAND_V)
        return 25 * normal;
    if (spec->scores == SCORES_PEAKED && operand == OPERAND_Q)
        return 4 * normal;
    if (spec->scores == SCORES_FLAT && operand != OPERAND_K)
        return operand == OPERAND_Q ? 0 : 30000 + 8000 * normal;
    return normal;
}

/* What one column of K adds to the key's scores; NaN for data that has no such column. */
static double trend(const struct spec *spec, int64_t key)
{
    enum { JUMP_KEYS = 97, LONG = 2048 };
    int64_t jumps = key / JUMP_KEYS;
    double gentler = LONG / fmax(LONG, (double)spec->kv_len);
    switch (spec->scores) {
    case SCORES_LOW:
        return -300;
    case SCORES_RISING:
        return 0.015 * (double)key;
    case SCORES_JUMPING:
        return 13 * gentler * (double)jumps;
    case SCORES_FALLING:
        return -0.2 * gentler * (double)key;
    default:
        return NAN;
    }
}

/* Neighbouring queries follow the trend differently, so that they rescale at different keys. */
static void add_trend(const struct spec *spec, enum operand operand, int64_t row, unsigned char *at)
{
    static const double gains[] = {1, 1, 0.5, 1, 1.5, 0, 1};
    double root = sqrt((double)spec->dim);
    double value = operand == OPERAND_Q ? gains[row % COUNT_OF(gains)] * root
                                        : trend(spec, row) / (root * scale_of(spec));
    element_store(spec->dtype, value, at + spec->seed % spec->dim * element_bytes(spec->dtype));
}

/* Rounding is slow, so elements are drawn from a palette. */
static void fill_operand(struct random *random, const struct image *image, enum operand operand)
{
    const struct spec *spec = &image->spec;
    const jit_attention_args *args = &image->arena.args;
    uint16_t palette[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i++)
        palette[i] = (uint16_t)element_encode(spec->dtype, draw_element(random, spec, operand));
    bool has_trend = operand != OPERAND_V && !isnan(trend(spec, 0));
    int64_t heads = operand == OPERAND_Q ? spec->heads : spec->kv_heads;
    for (int64_t batch = 0; batch < spec->batch; batch++) {
        int64_t rows = operand == OPERAND_Q ? query_count(args, batch) : key_count(args, batch);
        for (int64_t i = 0; i < heads * rows && !image_is_spoiled(image, batch); i++) {
            unsigned char *at = row_at(args, operand, (struct position){batch, i / rows, i % rows});
            for (int64_t column = 0; column < spec->dim; column++)
                memcpy(at + column * sizeof *palette, &palette[random_bits(random) % PALETTE_SIZE],
                       sizeof *palette);
            if (has_trend)
                add_trend(spec, operand, i % rows, at);
        }
    }
}

static uint64_t blocking_bits(const struct spec *spec)
{
    uint64_t minus_infinity = element_encode(spec->mask, -INFINITY);
    if (spec->blocking == BLOCK_TEN_THOUSAND)
        return element_encode(spec->mask, -10000);
    return spec->blocking == BLOCK_LOWEST ? minus_infinity - 1 : minus_infinity;
}

/* A row blocks its first keys, its last, all, all but one, or some here and there. */
static void fill_mask_row(struct random *random, const struct spec *spec, const uint64_t *palette,
                          int64_t keys, unsigned char *row)
{
    int64_t any = random_between(random, 0, keys);
    const int64_t open[][2] = {{0, keys}, {0, keys},        {any, keys}, {any, keys},
                               {0, any},  {keys - 1, keys}, {0, 0},      {any, any + 1}};
    const int64_t *span = RANDOM_CHOICE(random, open);
    bool has_holes = random_one_in(random, 3);
    uint64_t blocked = blocking_bits(spec);
    size_t bytes = element_bytes(spec->mask);
    for (int64_t key = 0; key < keys; key++) {
        bool blocks = spec->blocking != BLOCK_NONE &&
                      (key < span[0] || key >= span[1] || (has_holes && random_one_in(random, 2)));
        memcpy(row + key * bytes, blocks ? &blocked : &palette[random_bits(random) % PALETTE_SIZE],
               bytes);
    }
}

static void fill_mask(struct random *random, const struct image *image)
{
    const struct spec *spec = &image->spec;
    const jit_attention_args *args = &image->arena.args;
    uint64_t palette[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i++)
        palette[i] = element_encode(spec->mask, 2 * random_normal(random));
    int64_t heads = args->mask.head_stride ? spec->heads : 1;
    for (int64_t batch = 0; batch < spec->batch; batch++) {
        int64_t rows = args->mask.row_stride ? query_count(args, batch) : 1;
        for (int64_t i = 0; i < heads * rows; i++)
            fill_mask_row(random, spec, palette, key_count(args, batch),
                          row_at(args, OPERAND_MASK, (struct position){batch, i / rows, i % rows}));
    }
}

struct image image_open(const struct spec *spec)
{
    size_t bytes = arena_nowhere(spec).bytes;
    struct image image = {*spec, aligned_alloc(BOUNDARY, bytes)};
    if (!image.memory)
        abort();
    memset(image.memory, POISON_BYTE, bytes);
    image.arena = arena_at(spec, (uintptr_t)image.memory);

    const jit_attention_args *args = &image.arena.args;
    struct random random = {spec->seed};
    fill_lengths(&random, args->q_lens, args->q_starts, spec->batch, spec->q_len);
    fill_lengths(&random, args->kv_lens, args->kv_starts, spec->batch, spec->kv_len);
    if (args->pages)
        fill_pages(&random, &image);
    for (enum operand operand = OPERAND_Q; operand <= OPERAND_V; operand++)
        fill_operand(&random, &image, operand);
    if (spec->mask)
        fill_mask(&random, &image);
    return image;
}

void image_close(const struct image *image)
{
    free(image->memory);
}

void image_set_row(const struct image *image, enum operand operand, struct position at,
                   double value)
{
    jit_dtype dtype = operand_dtype(&image->arena.args, operand);
    unsigned char *row = row_at(&image->arena.args, operand, at);
    for (int64_t column = 0; column < spec_extents(&image->spec, operand).width; column++)
        element_store(dtype, value, row + column * element_bytes(dtype));
}

static void describe_table(FILE *text, const char *name, const int32_t *table, int64_t count)
{
    if (!table)
        return;
    fprintf(text, "\n    %s", name);
    for (int64_t i = 0; i < min64(count, SHOWN_ENTRIES); i++)
        fprintf(text, " %" PRId32, table[i]);
    fprintf(text, "%s", count > SHOWN_ENTRIES ? " ..." : "");
}

struct description image_describe(const struct image *image)
{
    static const char *const blockings[BLOCKINGS] = {"nothing", "-inf", "the lowest", "-10000"};
    const struct spec *spec = &image->spec;
    const jit_attention_args *args = &image->arena.args;
    struct description description = {{0}};
    FILE *text = fmemopen(description.text, sizeof description.text - 1, "w");
    assert_non_null(text);
    fprintf(text, "    %s scores, seed %" PRIu64 ", scale %g, softcap %g%s%s\n",
            scores_name(spec->scores), spec->seed, scale_of(spec), spec->softcap,
            spec->mask ? ", the mask blocks with " : "",
            spec->mask ? blockings[spec->blocking] : "");
    fprintf(text, "    +bytes (batch, head, row strides):");
    for (enum operand operand = 0; operand < OPERANDS; operand++) {
        jit_rows rows = operand_rows(args, operand);
        if (rows.data)
            fprintf(text, " %s+%d (%" PRId64 ", %" PRId64 ", %" PRId64 ")", operand_name(operand),
                    (int)((uintptr_t)rows.data % BOUNDARY), rows.batch_stride, rows.head_stride,
                    rows.row_stride);
    }
    describe_table(text, "q_lens", args->q_lens, args->batch);
    describe_table(text, "q_starts", args->q_starts, args->batch + 1);
    describe_table(text, "kv_lens", args->kv_lens, args->batch);
    describe_table(text, "kv_starts", args->kv_starts, args->batch + 1);
    describe_table(text, "pages", args->pages, args->pages_stride);
    fclose(text);
    return description;
}
