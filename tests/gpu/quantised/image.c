#include "image.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"
#include "tests/support/random.h"

static void share_out(struct random *random, int64_t rows, int32_t *counts, int64_t groups)
{
    for (int64_t row = 0; row < rows; row++)
        counts[random_between(random, 0, groups - 1)]++;
}

static void divide_rows(const struct spec *spec, struct random *random, int32_t *counts)
{
    static const int32_t edges[] = {0, 1, 7, 8, 9, 16, 17, 63, 64, 65, 127, 128, 129, 256, 257};
    static const int32_t wild[] = {-1, INT32_MIN, -200, INT32_MAX};
    int64_t groups = spec->batch;
    int64_t left = spec->m;
    memset(counts, 0, groups * sizeof *counts);
    if (spec->division == DIVIDE_EVENLY || spec->division == DIVIDE_WILDLY)
        share_out(random, spec->m, counts, groups);
    if (spec->division == DIVIDE_SHORT)
        share_out(random, random_between(random, 0, spec->m - 1), counts, groups);
    while (left > 0 && (spec->division == DIVIDE_UNEVENLY || spec->division == DIVIDE_AT_EDGES)) {
        int64_t taken = spec->division == DIVIDE_UNEVENLY
                            ? random_between(random, 1, left)
                            : min64(RANDOM_CHOICE(random, edges), left);
        counts[random_between(random, 0, groups - 1)] += (int32_t)taken;
        left -= taken;
    }
    if (spec->division != DIVIDE_WILDLY)
        return;
    /* Two of the largest would overflow a sum. */
    for (int i = 0; i <= COUNT_OF(wild); i++) {
        int32_t count = wild[min64(i, COUNT_OF(wild) - 1)];
        counts[random_between(random, count > 0 ? groups / 2 : 0, groups - 1)] = count;
    }
}

static void find_spans(struct image *image, struct random *random)
{
    const struct spec *spec = &image->spec;
    int32_t *counts = (int32_t *)(image->memory + image->arena.regions[PART_COUNTS].start);
    if (spec->grouped)
        divide_rows(spec, random, counts);
    for (int64_t i = 0, first = 0; i < spec->batch; i++) {
        int64_t end = spec->grouped ? min64(first + max64(counts[i], 0), spec->m) : spec->m;
        image->spans[i] = (struct span){first, end};
        first = spec->grouped ? end : 0;
    }
}

static bool is_idle(const struct image *image, enum part part, int64_t copy)
{
    return image->arena.regions[part].layout.copies > 1 &&
           image->spans[copy].first == image->spans[copy].end;
}

static void write_lines(const struct image *image, enum part part, int64_t copy, int64_t lines)
{
    const struct factor *factor = part == PART_A ? &image->a : &image->b;
    const struct region *region = &image->arena.regions[part];
    int64_t depth = image->spec.k;
    int64_t bytes = code_bytes(region->dtype);
    bool across = part == PART_B && image->spec.b_across;
    int64_t step = across ? region->layout.ld * bytes : bytes;
    for (int64_t line = 0; line < lines; line++) {
        const uint16_t *bits = &factor->bits[factor_row(factor, copy, line) * depth];
        struct position first = {copy, across ? 0 : line, across ? line : 0};
        unsigned char *at = image->memory + image_offset(image, part, first);
        for (int64_t k = 0; k < depth; k++) {
            at[k * step] = (unsigned char)bits[k];
            if (bytes == 2)
                at[k * step + 1] = (unsigned char)(bits[k] >> 8);
        }
    }
}

static void write_factors(const struct image *image)
{
    const struct spec *spec = &image->spec;
    for (int64_t copy = 0; copy < image->arena.regions[PART_A].layout.copies; copy++)
        write_lines(image, PART_A, copy, image->spans[spec->batch - 1].end);
    for (int64_t copy = 0; copy < image->arena.regions[PART_B].layout.copies; copy++) {
        if (is_idle(image, PART_B, copy))
            continue;
        if (!is_4_bit(spec->b)) {
            write_lines(image, PART_B, copy, spec->n);
            continue;
        }
        struct unpacked weights = factor_weights(&image->b, spec, copy);
        struct position blocks = {copy, 0, JIT_PACK_HEADER_BYTES};
        packer_write(&weights, image->memory + image_offset(image, PART_B, blocks));
    }
}

/* No scale is 1, which would hide its absence. */
static double draw_value(const struct spec *spec, enum part part, struct random *random)
{
    static const double powers[] = {0.25, 0.5, 2, 4};
    bool is_scale = part == PART_SCALE_A || part == PART_SCALE_B;
    if (spec->fill == FILL_UNEVEN)
        return 1;
    if (spec->fill == FILL_NORMAL)
        return is_scale ? 0.25 + fabs(random_normal(random)) : random_normal(random);
    return is_scale ? RANDOM_CHOICE(random, powers) : (double)random_between(random, -8, 8);
}

/* Of a part that has an element, or a line of them, for each row of D: those beyond the groups are
 * left out. */
static struct layout used_layout(const struct image *image, enum part part)
{
    const struct spec *spec = &image->spec;
    struct layout used = image->arena.regions[part].layout;
    int64_t rows = image->spans[spec->batch - 1].end;
    jit_per per = part == PART_BIAS ? spec->bias.per : spec->residual.per;
    bool is_addend = part == PART_BIAS || part == PART_RESIDUAL;
    if (is_addend ? per == JIT_PER_ROW : part == PART_SCALE_A && spec->scales[0] == BY_LINE)
        used.length = rows;
    if (is_addend ? per == JIT_PER_ELEMENT : part == PART_SCALE_A && spec->scales[0] == BY_1X128)
        used.lines = rows;
    return used;
}

static void write_values(const struct image *image, enum part part, struct random *random)
{
    jit_dtype dtype = image->arena.regions[part].dtype;
    struct layout used = used_layout(image, part);
    for (int64_t i = 0; i < used.copies * used.lines; i++) {
        struct position at = {i / used.lines, i % used.lines};
        for (; at.place < used.length && !is_idle(image, part, at.batch); at.place++) {
            unsigned char *element = image->memory + image_offset(image, part, at);
            if (dtype == JIT_I32)
                *(uint32_t *)element = (uint32_t)random_bits(random);
            else
                element_store(dtype, draw_value(&image->spec, part, random), element);
        }
    }
}

struct image image_open(const struct spec *spec)
{
    struct image image = {*spec, spec_arena(spec), .a = factor_make(spec, PART_A),
                          .b = factor_make(spec, PART_B),
                          .spans = host_allocate(spec->batch, sizeof *image.spans)};
    image.memory =
        memset(host_allocate((int64_t)image.arena.bytes, 1), POISON_BYTE, image.arena.bytes);
    struct random random = {spec->seed};
    find_spans(&image, &random);
    write_factors(&image);
    for (enum part part = PART_SCALE_A; part < PART_C; part++)
        write_values(&image, part, &random);
    if (spec->beta != 0)
        write_values(&image, spec->c_apart ? PART_C : PART_D, &random);
    return image;
}

void image_close(const struct image *image)
{
    factor_free(&image->a);
    factor_free(&image->b);
    free(image->memory);
    free(image->spans);
}

double image_read(const struct image *image, const unsigned char *memory, enum part part,
                  struct position at)
{
    jit_dtype dtype = image->arena.regions[part].dtype;
    uint64_t bits = element_load(memory + image_offset(image, part, at), code_bytes(dtype));
    return code_value(dtype, (uint32_t)bits);
}

struct image_text image_describe(const struct image *image)
{
    enum { COUNTS_SHOWN = 12 };
    static const char *const fills[] = {"whole", "normal", "every", "uneven"};
    static const char *const parts[] = {"counts", "a",        "b", "scale_a", "scale_b",
                                        "bias",   "residual", "c", "d"};
    const struct spec *spec = &image->spec;
    struct image_text about = {0};
    FILE *text = fmemopen(about.text, sizeof about.text - 1, "w");
    assert_non_null(text);
    fprintf(text, "    %s data, alpha %g, beta %g%s; offset/ld/stride", fills[spec->fill],
            spec->alpha, spec->beta, spec->column_major ? ", given column-major" : "");
    for (enum part part = PART_A; part < PARTS; part++) {
        const struct layout *layout = &image->arena.regions[part].layout;
        if (image->arena.regions[part].dtype)
            fprintf(text, " %s %" PRId64 "/%" PRId64 "/%" PRId64, parts[part],
                    spec->placements[part].offset, layout->ld, layout->stride);
    }
    for (int64_t i = 0; spec->grouped && i < min64(spec->batch, COUNTS_SHOWN); i++)
        fprintf(text, "%s %.0f", i ? "" : "; first counts",
                image_read(image, image->memory, PART_COUNTS, (struct position){0, 0, i}));
    fclose(text);
    return about;
}
