#include "matrix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { GUARD_BYTES = 4096, FAULTS_SHOWN = 6 };

static int64_t index_offset(const struct matrix *matrix, int64_t index)
{
    return GUARD_BYTES +
           (matrix->shape.placement.offset + index) * element_bytes(matrix->shape.dtype);
}

static int64_t byte_offset(const struct matrix *matrix, struct position position)
{
    return index_offset(matrix, layout_index(&matrix->layout, position));
}

static int64_t line_bytes(const struct matrix *matrix)
{
    return matrix->layout.length * element_bytes(matrix->shape.dtype);
}

static int64_t count_lines(const struct matrix *matrix)
{
    return matrix->layout.copies * matrix->layout.lines;
}

static struct position position_of(const struct matrix *matrix, int64_t row, int64_t column)
{
    return matrix->shape.by_columns ? (struct position){0, column, row}
                                    : (struct position){0, row, column};
}

static double motif_value(const struct motif *motif, const struct matrix *matrix,
                          struct position at)
{
    return matrix->shape.by_columns ? *motif_repeated(motif, at.batch, at.place, at.line)
                                    : *motif_repeated(motif, at.batch, at.line, at.place);
}

/* Finds a line at a lower address that has the same values. */
static bool find_twin(const struct matrix *matrix, const struct motif *motif, struct position line,
                      struct position *twin)
{
    int64_t period = position_of(matrix, motif->rows, motif->columns).line;
    *twin = line;
    if (line.line >= period)
        twin->line -= period;
    else
        twin->batch -= motif->layers;
    return twin->batch >= 0;
}

static void draw_line(const struct matrix *matrix, const struct motif *values, struct position at)
{
    int64_t length = matrix->layout.length;
    int64_t period = position_of(matrix, values->rows, values->columns).place;
    int64_t bytes = element_bytes(matrix->shape.dtype);
    unsigned char *start = matrix->image + byte_offset(matrix, at);
    struct position twin;
    if (find_twin(matrix, values, at, &twin)) {
        memcpy(start, matrix->image + byte_offset(matrix, twin), (size_t)line_bytes(matrix));
        return;
    }
    for (; at.place < length && at.place < period; at.place++)
        element_store(matrix->shape.dtype, motif_value(values, matrix, at),
                      start + at.place * bytes);
    for (int64_t done = period; done < length; done *= 2) {
        int64_t count = done < length - done ? done : length - done;
        memcpy(start + done * bytes, start, (size_t)(count * bytes));
    }
}

void matrix_fill(struct matrix *matrix, const struct motif *values)
{
    memset(matrix->image, POISON_BYTE, matrix->size);
    if (values && matrix->layout.length > 0)
        for (int64_t i = 0; i < count_lines(matrix); i++)
            draw_line(matrix, values, layout_line(&matrix->layout, i));
    matrix_reset(matrix);
}

void matrix_open(struct matrix *matrix, const struct matrix_shape *shape,
                 const struct motif *values)
{
    *matrix = (struct matrix){.shape = *shape, .layout = shape_layout(shape)};
    matrix->size = (size_t)index_offset(matrix, matrix->layout.span) + GUARD_BYTES;
    matrix->image = host_allocate((int64_t)matrix->size, 1);
    GPU(MemAlloc, &matrix->allocation, matrix->size);
    matrix_fill(matrix, values);
}

void matrix_close(struct matrix *matrix)
{
    free(matrix->image);
    free(matrix->seen);
    GPU(MemFree, matrix->allocation);
}

void matrix_reset(const struct matrix *matrix)
{
    GPU(MemcpyHtoD, matrix->allocation, matrix->image, matrix->size);
    /* A copy from pageable memory may return before it has landed. */
    GPU(StreamSynchronize, NULL);
}

void *matrix_at(const struct matrix *matrix, int64_t row, int64_t column)
{
    return gpu_pointer(matrix->allocation + byte_offset(matrix, position_of(matrix, row, column)));
}

void matrix_fetch(struct matrix *matrix)
{
    if (!matrix->seen)
        matrix->seen = host_allocate((int64_t)matrix->size, 1);
    GPU(MemcpyDtoH, matrix->seen, matrix->allocation, matrix->size);
}

double matrix_seen(const struct matrix *matrix, int64_t row, int64_t column)
{
    jit_dtype dtype = matrix->shape.dtype;
    int64_t offset = byte_offset(matrix, position_of(matrix, row, column));
    return element_decode(dtype, element_load(matrix->seen + offset, element_bytes(dtype)));
}

struct range {
    int64_t first, last;
};

struct faults {
    const char *kind;
    int64_t count;
    struct range batches, lines, places;
};

static void range_include(struct range *range, int64_t value, bool is_first)
{
    if (is_first || value < range->first)
        range->first = value;
    if (is_first || value > range->last)
        range->last = value;
}

/* If this one is among those to show, starts its line and returns true. */
static bool faults_add(struct faults *faults, struct position at)
{
    bool is_first = faults->count++ == 0;
    if (is_first)
        print_error("%s in %s\n", faults->kind, gpu_watched());
    range_include(&faults->batches, at.batch, is_first);
    range_include(&faults->lines, at.line, is_first);
    range_include(&faults->places, at.place, is_first);
    if (faults->count <= FAULTS_SHOWN)
        print_error("    [%" PRId64 "][%" PRId64 "][%" PRId64 "] ", at.batch, at.line, at.place);
    return faults->count <= FAULTS_SHOWN;
}

static bool faults_none(const struct faults *faults)
{
    if (faults->count > 0)
        print_error("    %" PRId64 " elements within [%" PRId64 "..%" PRId64 "][%" PRId64
                    "..%" PRId64 "][%" PRId64 "..%" PRId64 "]\n",
                    faults->count, faults->batches.first, faults->batches.last, faults->lines.first,
                    faults->lines.last, faults->places.first, faults->places.last);
    return faults->count == 0;
}

/* Compares the elements from byte `begin` to byte `end` of two images. */
static void compare_bits(const struct matrix *matrix, const unsigned char *got,
                         const unsigned char *expected, int64_t begin, int64_t end,
                         struct faults *faults)
{
    if (memcmp(got + begin, expected + begin, (size_t)(end - begin)) == 0)
        return;
    jit_dtype dtype = matrix->shape.dtype;
    int bytes = element_bytes(dtype);
    for (int64_t at = begin; at < end; at += bytes) {
        uint64_t is = element_load(got + at, bytes);
        uint64_t was = element_load(expected + at, bytes);
        if (is != was &&
            faults_add(faults,
                       layout_position(&matrix->layout, (at - index_offset(matrix, 0)) / bytes)))
            print_error("is %.9g (%#" PRIx64 "), was %.9g\n", element_decode(dtype, is), is,
                        element_decode(dtype, was));
    }
}

static bool surroundings_are_intact(const struct matrix *matrix)
{
    struct faults faults = {.kind = "WRITTEN OUTSIDE THE MATRIX"};
    int64_t gap = 0;
    for (int64_t i = 0; i < count_lines(matrix); i++) {
        int64_t start = byte_offset(matrix, layout_line(&matrix->layout, i));
        compare_bits(matrix, matrix->seen, matrix->image, gap, start, &faults);
        gap = start + line_bytes(matrix);
    }
    compare_bits(matrix, matrix->seen, matrix->image, gap, (int64_t)matrix->size, &faults);
    return faults_none(&faults);
}

static bool is_acceptable(jit_dtype dtype, uint64_t bits, double wanted, double limit)
{
    double got = element_decode(dtype, bits);
    if (isnan(got)) {
        bool is_poison = bits == UINT64_MAX >> (64 - 8 * element_bytes(dtype));
        return (isnan(wanted) || isinf(limit)) && !is_poison;
    }
    if (isinf(limit))
        return isinf(got);
    if (isinf(got))
        return got == element_round(dtype, wanted + copysign(limit, got));
    return fabs(got - wanted) <= limit;
}

static void judge_line(const struct matrix *matrix, struct position at,
                       const struct motif *expected, const struct motif *tolerance,
                       struct faults *faults)
{
    jit_dtype dtype = matrix->shape.dtype;
    int bytes = element_bytes(dtype);
    int64_t period = position_of(matrix, expected->rows, expected->columns).place;
    int64_t faults_before = faults->count;
    const unsigned char *start = matrix->seen + byte_offset(matrix, at);
    for (; at.place < matrix->layout.length; at.place++) {
        uint64_t bits = element_load(start + at.place * bytes, bytes);
        if (faults->count == faults_before && at.place >= period &&
            bits == element_load(start + (at.place - period) * bytes, bytes))
            continue;
        double wanted = motif_value(expected, matrix, at);
        double limit = tolerance ? motif_value(tolerance, matrix, at) : 0;
        if (!is_acceptable(dtype, bits, wanted, limit) && faults_add(faults, at))
            print_error("is %.9g (%#" PRIx64 "), expected %.9g within %.3g\n",
                        element_decode(dtype, bits), bits, wanted, limit);
    }
}

/* A copy of a line or an element that was right needs no second look. */
static bool elements_are_right(const struct matrix *matrix, const struct motif *expected,
                               const struct motif *tolerance)
{
    struct faults faults = {.kind = "WRONG RESULT"};
    for (int64_t i = 0; i < count_lines(matrix); i++) {
        struct position line = layout_line(&matrix->layout, i);
        struct position twin;
        if (faults.count > 0 || !find_twin(matrix, expected, line, &twin) ||
            memcmp(matrix->seen + byte_offset(matrix, line),
                   matrix->seen + byte_offset(matrix, twin), (size_t)line_bytes(matrix)) != 0)
            judge_line(matrix, line, expected, tolerance, &faults);
    }
    return faults_none(&faults);
}

bool matrix_holds(struct matrix *matrix, const struct motif *expected,
                  const struct motif *tolerance)
{
    matrix_fetch(matrix);
    bool right = elements_are_right(matrix, expected, tolerance);
    return surroundings_are_intact(matrix) && right;
}

static bool has_bits(const struct matrix *matrix, const unsigned char *expected, const char *kind)
{
    unsigned char *got = host_allocate((int64_t)matrix->size, 1);
    struct faults faults = {.kind = kind};
    GPU(MemcpyDtoH, got, matrix->allocation, matrix->size);
    compare_bits(matrix, got, expected, 0, (int64_t)matrix->size, &faults);
    free(got);
    return faults_none(&faults);
}

bool matrix_repeats(const struct matrix *matrix)
{
    return has_bits(matrix, matrix->seen, "OTHER BITS THAN BEFORE");
}

bool matrix_is_untouched(const struct matrix *matrix)
{
    return has_bits(matrix, matrix->image, "CHANGED");
}
