#include "truth.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/bounded.h"
#include "support/element.h"
#include "support/gpu.h"

/* For one of the batch's matrices: the unscaled sums for each pair of lines of the motifs, in
 * pieces of k that have one scale each. */
struct sums {
    const struct image *image;
    int64_t pieces;
    struct dot *dots;
    double error; /* of a sum, over its magnitude */
};

/* FP8 tensor cores cut each term to 14 bits of the largest, or of the sum so far. */
static double sum_error(const struct spec *spec)
{
    if (spec->fill != FILL_NORMAL || spec->a == JIT_I8)
        return 0;
    if (is_fp8(spec->a))
        return spec->fast_sums ? 0x1p-8 : 0x1p-9;
    return element_sum_error(spec->a, spec->k);
}

static struct sums sums_of(const struct image *image, int64_t copy)
{
    const struct spec *spec = &image->spec;
    const struct motif *a = &image->a.values;
    const struct motif *b = &image->b.values;
    int64_t depth = spec->scales[0] >= BY_1X128 ? SCALE_DEPTH : spec->k;
    struct sums sums = {image, ceil_div(spec->k, depth), .error = sum_error(spec)};
    sums.dots = host_allocate(a->rows * b->rows * sums.pieces, sizeof *sums.dots);
    for (int64_t i = 0; i < a->rows * b->rows * sums.pieces; i++) {
        int64_t pair = i / sums.pieces;
        int64_t first = i % sums.pieces * depth;
        const double *left = motif_at(a, factor_row(&image->a, copy, pair / b->rows), first);
        const double *right = motif_at(b, factor_row(&image->b, copy, pair % b->rows), first);
        int64_t length = min64(depth, spec->k - first);
        sums.dots[i] = motif_dot(&(struct motif){1, 1, length, (double *)left}, 0,
                                 &(struct motif){1, 1, length, (double *)right}, 0);
    }
    return sums;
}

static double scale_at(const struct image *image, int operand, int64_t copy, int64_t line,
                       int64_t piece)
{
    enum scaling scaling = image->spec.scales[operand];
    if (scaling == UNSCALED)
        return 1;
    struct position at = {copy, 0, scaling == BY_LINE ? line : 0};
    if (scaling >= BY_1X128)
        at = (struct position){copy, scaling == BY_1X128 ? line : line / SCALE_DEPTH, piece};
    return image_read(image, image->memory, operand ? PART_SCALE_B : PART_SCALE_A, at);
}

static const struct dot *dots_at(const struct sums *sums, struct position at)
{
    int64_t columns = sums->image->b.values.rows;
    int64_t pair = at.line % sums->image->a.values.rows * columns + at.place % columns;
    return &sums->dots[pair * sums->pieces];
}

static double wrapped(double whole)
{
    return (int32_t)(uint32_t)(int64_t)whole;
}

static struct bounded exactly(double value)
{
    return (struct bounded){value, 0, FLT_EPSILON};
}

static struct bounded scaled_sum(const struct sums *sums, struct position at)
{
    const struct spec *spec = &sums->image->spec;
    const struct dot *dots = dots_at(sums, at);
    struct bounded total = exactly(0);
    for (int64_t piece = 0; piece < sums->pieces; piece++) {
        double sum = spec->a == JIT_I8 ? wrapped(dots[piece].sum) : dots[piece].sum;
        struct bounded term = {sum, sums->error * dots[piece].magnitude, FLT_EPSILON};
        term = bounded_multiply(term, exactly(scale_at(sums->image, 0, at.batch, at.line, piece)));
        term = bounded_multiply(term, exactly(scale_at(sums->image, 1, at.batch, at.place, piece)));
        total = bounded_add(total, term);
    }
    return total;
}

static double c_at(const struct image *image, struct position at)
{
    if (image->spec.beta == 0)
        return 0;
    return image_read(image, image->memory, image->spec.c_apart ? PART_C : PART_D, at);
}

static struct bounded plus_addend(const struct image *image, struct bounded sum, enum part part,
                                  struct position at)
{
    struct addend addend = part == PART_BIAS ? image->spec.bias : image->spec.residual;
    if (!addend.dtype)
        return sum;
    if (addend.per != JIT_PER_ELEMENT) {
        int64_t along = addend.per == JIT_PER_ROW ? at.line : at.place;
        at = (struct position){at.batch, 0, addend.per == JIT_PER_MATRIX ? 0 : along};
    }
    return bounded_add(sum, exactly(image_read(image, image->memory, part, at)));
}

static struct bounded linear_part(const struct sums *sums, struct position at)
{
    const struct spec *spec = &sums->image->spec;
    struct bounded sum = bounded_multiply(scaled_sum(sums, at), exactly(spec->alpha));
    struct bounded old = bounded_multiply(exactly(c_at(sums->image, at)), exactly(spec->beta));
    return plus_addend(sums->image, bounded_add(sum, old), PART_BIAS, at);
}

static struct range range_at(const struct sums *sums, struct position at)
{
    const struct spec *spec = &sums->image->spec;
    if (spec->out == JIT_I32) {
        double whole = wrapped(spec->alpha * dots_at(sums, at)->sum + c_at(sums->image, at));
        return (struct range){whole, whole};
    }
    struct position source = {at.batch, at.line, spec->gated ? 2 * at.place : at.place};
    struct bounded x = bounded_activate(spec->activation, linear_part(sums, source));
    source.place++;
    if (spec->gated)
        x = bounded_multiply(x, linear_part(sums, source));
    x = plus_addend(sums->image, x, PART_RESIDUAL, at);
    if (!isfinite(x.value))
        return (struct range){NAN, NAN};
    double lowest = element_round(spec->out, x.value - x.error);
    return (struct range){lowest, x.error ? element_round(spec->out, x.value + x.error) : lowest};
}

struct range *truth_of(const struct image *image)
{
    const struct layout *d = &image->arena.regions[PART_D].layout;
    struct range *truth = host_allocate(d->copies * d->lines * d->length, sizeof *truth);
    struct range *next = truth;
    struct sums sums[BATCH_PERIOD] = {0};
    for (int64_t copy = 0; copy < image->spec.batch; copy++) {
        struct sums *own = &sums[copy % BATCH_PERIOD];
        if (!own->dots)
            *own = sums_of(image, copy);
        for (int64_t row = image->spans[copy].first; row < image->spans[copy].end; row++)
            for (int64_t column = 0; column < d->length; column++)
                *next++ = range_at(own, (struct position){copy, row, column});
    }
    for (int i = 0; i < BATCH_PERIOD; i++)
        free(sums[i].dots);
    return truth;
}

struct judge {
    const struct image *image;
    const unsigned char *after;
    struct findings findings;
    FILE *text;
    struct position lowest, highest; /* of the wrong elements, along each axis */
};

static void note_wrong(struct judge *judge, struct position at, const char *seen,
                       struct range range)
{
    enum { SHOWN = 6 };
    struct position *low = &judge->lowest;
    struct position *high = &judge->highest;
    if (judge->findings.wrong++ == 0)
        *low = *high = at;
    *low = (struct position){low->batch, min64(low->line, at.line), min64(low->place, at.place)};
    *high = (struct position){at.batch, max64(high->line, at.line), max64(high->place, at.place)};
    if (judge->findings.wrong > SHOWN)
        return;
    fprintf(judge->text, "    [%" PRId64 "][%" PRId64 "][%" PRId64 "] is %s, not %.10g", at.batch,
            at.line, at.place, seen, range.lowest);
    if (range.highest > range.lowest)
        fprintf(judge->text, " to %.10g", range.highest);
    fputc('\n', judge->text);
}

static void judge_element(struct judge *judge, struct position at, struct range range)
{
    const struct image *image = judge->image;
    double seen = image_read(image, judge->after, PART_D, at);
    if (seen >= range.lowest && seen <= range.highest)
        return;
    size_t offset = image_offset(image, PART_D, at);
    bool unwritten =
        memcmp(judge->after + offset, image->memory + offset, code_bytes(image->spec.out)) == 0;
    if (isnan(range.lowest) && !isfinite(seen) && !unwritten)
        return;
    char number[32];
    snprintf(number, sizeof number, "%.10g", seen);
    note_wrong(judge, at, unwritten ? "unwritten" : number, range);
}

/* `rest` is the output's part, with the elements that the call writes put back. */
static void judge_rest(struct judge *judge, const unsigned char *rest)
{
    const struct arena *arena = &judge->image->arena;
    const struct region *d = &arena->regions[PART_D];
    int64_t first = 0;
    for (size_t i = arena->output; i < arena->bytes; i++)
        if (rest[i - arena->output] != judge->image->memory[i] && judge->findings.strays++ == 0)
            first = ((int64_t)i - (int64_t)d->start) / code_bytes(d->dtype);
    struct position at = layout_position(&d->layout, first);
    if (judge->findings.strays)
        fprintf(judge->text,
                "    %" PRId64 " bytes were written outside, from [%" PRId64 "][%" PRId64
                "][%" PRId64 "]\n",
                judge->findings.strays, at.batch, at.line, at.place);
}

struct findings truth_judge(const struct image *image, const struct range *truth,
                            const unsigned char *after)
{
    struct judge judge = {image, after};
    judge.text = fmemopen(judge.findings.text, sizeof judge.findings.text - 1, "w");
    assert_non_null(judge.text);
    size_t output = image->arena.output;
    size_t bytes = image->arena.bytes - output;
    unsigned char *rest = memcpy(host_allocate((int64_t)bytes, 1), after + output, bytes);
    int64_t width = image->arena.regions[PART_D].layout.length;
    const struct range *next = truth;
    for (int64_t copy = 0; copy < image->spec.batch; copy++) {
        for (int64_t row = image->spans[copy].first; row < image->spans[copy].end; row++) {
            for (int64_t column = 0; column < width; column++)
                judge_element(&judge, (struct position){copy, row, column}, *next++);
            size_t start = image_offset(image, PART_D, (struct position){copy, row});
            memcpy(rest + start - output, image->memory + start,
                   width * code_bytes(image->spec.out));
        }
    }
    if (judge.findings.wrong)
        fprintf(judge.text,
                "    %" PRId64 " of %td are wrong, between [%" PRId64 "][%" PRId64 "][%" PRId64
                "] and [%" PRId64 "][%" PRId64 "][%" PRId64 "]\n",
                judge.findings.wrong, next - truth, judge.lowest.batch, judge.lowest.line,
                judge.lowest.place, judge.highest.batch, judge.highest.line, judge.highest.place);
    judge_rest(&judge, rest);
    free(rest);
    fclose(judge.text);
    return judge.findings;
}
