#include "matrix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { GUARD_BYTES = 4096, FAULTS_SHOWN = 6 };

struct motif motif_make(int64_t rows, int64_t columns)
{
    return (struct motif){rows, columns, host_allocate(rows * columns, sizeof(double))};
}

struct dot motif_dot(const struct motif *a, int64_t a_row, const struct motif *b, int64_t b_row)
{
    struct dot dot = {0};
    for (int64_t column = 0; column < a->columns; column++) {
        double term = *motif_at(a, a_row, column) * *motif_at(b, b_row, column);
        dot.sum += term;
        dot.magnitude += fabs(term);
    }
    return dot;
}

/* A line is a row or a column, whichever is contiguous. */
struct lines {
    int64_t count, length;
};

static struct lines lines_of(const struct matrix_shape *shape, int64_t rows, int64_t columns)
{
    return shape->by_columns ? (struct lines){columns, rows} : (struct lines){rows, columns};
}

int64_t matrix_leading_dimension(const struct matrix_shape *shape)
{
    int64_t length = lines_of(shape, shape->rows, shape->columns).length;
    return (length > 1 ? length : 1) + shape->placement.padding;
}

static int64_t byte_offset(const struct matrix_shape *shape, int64_t line, int64_t place)
{
    int64_t index = shape->placement.offset + line * matrix_leading_dimension(shape) + place;
    return GUARD_BYTES + index * element_bytes(shape->dtype);
}

static double motif_value(const struct motif *motif, const struct matrix_shape *shape, int64_t line,
                          int64_t place)
{
    return shape->by_columns ? *motif_at(motif, place, line) : *motif_at(motif, line, place);
}

static void draw(const struct matrix *matrix, const struct motif *values)
{
    const struct matrix_shape *shape = &matrix->shape;
    struct lines lines = lines_of(shape, shape->rows, shape->columns);
    struct lines period = lines_of(shape, values->rows, values->columns);
    int64_t bytes = element_bytes(shape->dtype);
    for (int64_t line = 0; line < lines.count; line++) {
        unsigned char *start = matrix->image + byte_offset(shape, line, 0);
        if (line >= period.count) {
            memcpy(start, matrix->image + byte_offset(shape, line - period.count, 0),
                   (size_t)(lines.length * bytes));
            continue;
        }
        for (int64_t place = 0; place < lines.length && place < period.length; place++)
            element_store(shape->dtype, motif_value(values, shape, line, place),
                          start + place * bytes);
        for (int64_t done = period.length; done < lines.length; done *= 2) {
            int64_t count = done < lines.length - done ? done : lines.length - done;
            memcpy(start + done * bytes, start, (size_t)(count * bytes));
        }
    }
}

void matrix_open(struct matrix *matrix, const struct matrix_shape *shape,
                 const struct motif *values)
{
    int64_t line_count = lines_of(shape, shape->rows, shape->columns).count;
    int64_t size = byte_offset(shape, line_count, 0) + GUARD_BYTES;
    *matrix = (struct matrix){
        .shape = *shape,
        .size = (size_t)size,
        .image = host_allocate(size, 1),
        .seen = host_allocate(size, 1),
    };
    memset(matrix->image, POISON_BYTE, matrix->size);
    if (values && shape->rows > 0 && shape->columns > 0)
        draw(matrix, values);
    GPU(MemAlloc, &matrix->allocation, matrix->size);
    matrix_reset(matrix);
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
    const struct matrix_shape *shape = &matrix->shape;
    struct lines index = lines_of(shape, row, column);
    return gpu_pointer(matrix->allocation + byte_offset(shape, index.count, index.length));
}

/* Faults are placed as they lie in memory, which is how the kernels see them. */
struct faults {
    const char *kind;
    int64_t count;
    int64_t first_line, last_line, first_place, last_place;
};

/* Whether this one is among those to show. Lines come in order. */
static bool faults_add(struct faults *faults, int64_t line, int64_t place)
{
    if (faults->count++ == 0) {
        print_error("%s in %s\n", faults->kind, gpu_watched());
        faults->first_line = line;
        faults->first_place = faults->last_place = place;
    }
    faults->last_line = line;
    faults->first_place = place < faults->first_place ? place : faults->first_place;
    faults->last_place = place > faults->last_place ? place : faults->last_place;
    return faults->count <= FAULTS_SHOWN;
}

static bool faults_none(const struct faults *faults)
{
    if (faults->count > 0)
        print_error("    %" PRId64 " elements within [%" PRId64 "..%" PRId64 "][%" PRId64
                    "..%" PRId64 "]\n",
                    faults->count, faults->first_line, faults->last_line, faults->first_place,
                    faults->last_place);
    return faults->count == 0;
}

/* Compares the elements from byte `begin` to byte `end` of two images. */
static void compare_bits(const struct matrix *matrix, const unsigned char *got,
                         const unsigned char *expected, int64_t begin, int64_t end,
                         struct faults *faults)
{
    if (memcmp(got + begin, expected + begin, (size_t)(end - begin)) == 0)
        return;
    const struct matrix_shape *shape = &matrix->shape;
    int bytes = element_bytes(shape->dtype);
    int64_t leading = matrix_leading_dimension(shape);
    for (int64_t at = begin; at < end; at += bytes) {
        uint64_t is = element_load(got + at, bytes);
        uint64_t was = element_load(expected + at, bytes);
        int64_t index = (at - byte_offset(shape, 0, 0)) / bytes;
        if (is != was && faults_add(faults, index / leading, index % leading))
            print_error("    [%" PRId64 "][%" PRId64 "] is %.9g (%#" PRIx64 "), was %.9g\n",
                        index / leading, index % leading, element_decode(shape->dtype, is), is,
                        element_decode(shape->dtype, was));
    }
}

static bool surroundings_are_intact(const struct matrix *matrix)
{
    const struct matrix_shape *shape = &matrix->shape;
    struct lines lines = lines_of(shape, shape->rows, shape->columns);
    struct faults faults = {.kind = "WRITTEN OUTSIDE THE MATRIX"};
    int64_t gap = 0;
    for (int64_t line = 0; line < lines.count; line++) {
        compare_bits(matrix, matrix->seen, matrix->image, gap, byte_offset(shape, line, 0),
                     &faults);
        gap = byte_offset(shape, line, lines.length);
    }
    compare_bits(matrix, matrix->seen, matrix->image, gap, (int64_t)matrix->size, &faults);
    return faults_none(&faults);
}

static void judge_line(const struct matrix *matrix, int64_t line, const struct motif *expected,
                       const struct motif *tolerance, struct faults *faults)
{
    const struct matrix_shape *shape = &matrix->shape;
    int64_t length = lines_of(shape, shape->rows, shape->columns).length;
    struct lines period = lines_of(shape, expected->rows, expected->columns);
    int bytes = element_bytes(shape->dtype);
    const unsigned char *start = matrix->seen + byte_offset(shape, line, 0);
    for (int64_t place = 0; place < length; place++) {
        uint64_t bits = element_load(start + place * bytes, bytes);
        double got = element_decode(shape->dtype, bits);
        int64_t motif_line = line % period.count;
        int64_t motif_place = place % period.length;
        double wanted = motif_value(expected, shape, motif_line, motif_place);
        double limit = tolerance ? motif_value(tolerance, shape, motif_line, motif_place) : 0;
        if (!(fabs(got - wanted) <= limit) && faults_add(faults, line, place))
            print_error("    [%" PRId64 "][%" PRId64 "] is %.9g (%#" PRIx64
                        "), expected %.9g within %.3g\n",
                        line, place, got, bits, wanted, limit);
    }
}

static bool elements_are_right(const struct matrix *matrix, const struct motif *expected,
                               const struct motif *tolerance)
{
    const struct matrix_shape *shape = &matrix->shape;
    struct lines lines = lines_of(shape, shape->rows, shape->columns);
    int64_t period = lines_of(shape, expected->rows, expected->columns).count;
    size_t line_bytes = (size_t)(lines.length * element_bytes(shape->dtype));
    struct faults faults = {.kind = "WRONG RESULT"};
    for (int64_t line = 0; line < lines.count; line++) {
        /* A copy of a line that was right needs no second look. */
        if (faults.count > 0 || line < period ||
            memcmp(matrix->seen + byte_offset(shape, line, 0),
                   matrix->seen + byte_offset(shape, line - period, 0), line_bytes) != 0)
            judge_line(matrix, line, expected, tolerance, &faults);
    }
    return faults_none(&faults);
}

bool matrix_holds(struct matrix *matrix, const struct motif *expected,
                  const struct motif *tolerance)
{
    GPU(MemcpyDtoH, matrix->seen, matrix->allocation, matrix->size);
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
