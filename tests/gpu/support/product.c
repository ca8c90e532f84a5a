#include "product.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/random.h"

enum { ROW_PERIOD = 37, COLUMN_PERIOD = 41, LARGEST_WHOLE = 3 };

struct call call_linear(int64_t m, int64_t n, int64_t k)
{
    return (struct call){.dtype = JIT_BF16, .trans_b = true, .m = m, .n = n, .k = k, .alpha = 1};
}

struct matrix_shape call_shape_a(const struct call *call)
{
    return (struct matrix_shape){call->dtype, call->m, call->k, call->column_major != call->trans_a,
                                 call->a};
}

struct matrix_shape call_shape_b(const struct call *call)
{
    return (struct matrix_shape){call->dtype, call->k, call->n, call->column_major != call->trans_b,
                                 call->b};
}

struct matrix_shape call_shape_c(const struct call *call)
{
    return (struct matrix_shape){call->dtype, call->m, call->n, call->column_major, call->c};
}

struct call_text call_format(const struct call *call)
{
    static const char *const data_names[] = {"whole", "normal", "cancelling", "wide", "ones"};
    struct matrix_shape a = call_shape_a(call);
    struct matrix_shape b = call_shape_b(call);
    struct matrix_shape c = call_shape_c(call);
    struct call_text text;
    snprintf(text.text, sizeof text.text,
             "%" PRId64 "x%" PRId64 "x%" PRId64 " %s %c%c %s-major alpha=%g beta=%g lda=%" PRId64
             " ldb=%" PRId64 " ldc=%" PRId64 " offsets=%" PRId64 ",%" PRId64 ",%" PRId64 " data=%s",
             call->m, call->n, call->k, element_name(call->dtype), call->trans_a ? 't' : 'n',
             call->trans_b ? 't' : 'n', call->column_major ? "column" : "row", call->alpha,
             call->beta, matrix_leading_dimension(&a), matrix_leading_dimension(&b),
             matrix_leading_dimension(&c), call->a.offset, call->b.offset, call->c.offset,
             data_names[call->data]);
    return text;
}

/* With the scales of draw_motif, f16's sums stay finite and some of its inputs are subnormal. */
static double draw_value(const struct call *call, struct random *random, int scale)
{
    if (call->data == DATA_ONES)
        return 1;
    if (call->data == DATA_WHOLE)
        return (double)random_between(random, -LARGEST_WHOLE, LARGEST_WHOLE);
    double value = random_normal(random);
    if (call->data == DATA_WIDE) {
        int spread = call->dtype == JIT_F16 ? 4 : 8;
        value = ldexp(value, scale + (int)random_between(random, -spread, spread));
    }
    /* A third has all the bits of any type. */
    return element_round(call->dtype, value + value / 3);
}

static struct motif draw_motif(const struct call *call, struct random *random, int64_t rows,
                               int64_t columns)
{
    struct motif motif = motif_make(rows, columns);
    for (int64_t row = 0; row < rows; row++) {
        int scale = (int)(call->dtype == JIT_F16 ? random_between(random, -10, -2)
                                                 : random_between(random, -20, 20));
        for (int64_t column = 0; column < columns; column++)
            *motif_at(&motif, row, column) = draw_value(call, random, scale);
    }
    return motif;
}

/* Makes each row's second half `sign` times its first. An element or two are left over. */
static void echo_first_half(const struct motif *motif, double sign)
{
    int64_t half = (motif->columns - 1) / 2;
    for (int64_t row = 0; row < motif->rows; row++)
        for (int64_t column = 0; column < half; column++)
            *motif_at(motif, row, half + column) = sign * *motif_at(motif, row, column);
}

static struct motif transpose(const struct motif *motif)
{
    struct motif transposed = motif_make(motif->columns, motif->rows);
    for (int64_t j = 0; j < motif->columns; j++)
        for (int64_t i = 0; i < motif->rows; i++)
            *motif_at(&transposed, j, i) = *motif_at(motif, i, j);
    return transposed;
}

static void compute_reference(struct product *product, const struct motif *a,
                              const struct motif *b_transposed, const struct motif *c)
{
    const struct call *call = &product->call;
    bool exact = call->data == DATA_WHOLE || call->data == DATA_ONES;
    product->expected = motif_make(c->rows, c->columns);
    product->tolerance = motif_make(c->rows, c->columns);
    for (int64_t i = 0; i < c->rows; i++) {
        for (int64_t j = 0; j < c->columns; j++) {
            struct dot dot = motif_dot(a, i, b_transposed, j);
            double old = call->beta * *motif_at(c, i, j);
            double value = call->alpha * dot.sum + old;
            double magnitude = fabs(call->alpha) * dot.magnitude + fabs(old);
            *motif_at(&product->expected, i, j) = exact ? element_round(call->dtype, value) : value;
            *motif_at(&product->tolerance, i, j) =
                exact ? 0 : element_tolerance(call->dtype, call->k, value, magnitude);
        }
    }
}

static int64_t period_within(int64_t size, int64_t period)
{
    return size > 0 && size < period ? size : period;
}

void product_open(struct product *product, const struct call *call)
{
    gpu_watch("%s", call_format(call).text);
    struct random random = {call->seed};
    int64_t rows = period_within(call->m, ROW_PERIOD);
    int64_t columns = period_within(call->n, COLUMN_PERIOD);
    struct motif a = draw_motif(call, &random, rows, call->k);
    struct motif b_transposed = draw_motif(call, &random, columns, call->k);
    struct motif c = draw_motif(call, &random, rows, columns);
    if (call->data == DATA_CANCELLING) {
        echo_first_half(&a, 1);
        echo_first_half(&b_transposed, -1);
    }
    struct motif b = transpose(&b_transposed);

    product->call = *call;
    compute_reference(product, &a, &b_transposed, &c);
    struct matrix_shape shapes[] = {call_shape_a(call), call_shape_b(call), call_shape_c(call)};
    matrix_open(&product->a, &shapes[0], call->alpha != 0 ? &a : NULL);
    matrix_open(&product->b, &shapes[1], call->alpha != 0 ? &b : NULL);
    matrix_open(&product->c, &shapes[2], call->beta != 0 ? &c : NULL);
    free(a.values);
    free(b.values);
    free(b_transposed.values);
    free(c.values);
}

void product_close(struct product *product)
{
    free(product->expected.values);
    free(product->tolerance.values);
    matrix_close(&product->a);
    matrix_close(&product->b);
    matrix_close(&product->c);
}

bool call_queue(const struct call *call, const void *a, const void *b, void *c, CUstream stream)
{
    struct matrix_shape shapes[] = {call_shape_a(call), call_shape_b(call), call_shape_c(call)};
    jit_status status =
        jit_gemm(call->column_major ? JIT_COL_MAJOR : JIT_ROW_MAJOR,
                 call->trans_a ? JIT_TRANS : JIT_NO_TRANS, call->trans_b ? JIT_TRANS : JIT_NO_TRANS,
                 call->m, call->n, call->k, call->alpha, a, matrix_leading_dimension(&shapes[0]), b,
                 matrix_leading_dimension(&shapes[1]), call->beta, c,
                 matrix_leading_dimension(&shapes[2]), call->dtype, stream);
    if (status != JIT_OK)
        print_error("FAILED CALL %s\n    status %d: %s\n", call_format(call).text, (int)status,
                    jit_last_error());
    return status == JIT_OK;
}

bool product_queue(const struct product *product, CUstream stream)
{
    return call_queue(&product->call, matrix_at(&product->a, 0, 0), matrix_at(&product->b, 0, 0),
                      matrix_at(&product->c, 0, 0), stream);
}

bool product_is_right(struct product *product, CUstream stream)
{
    GPU(StreamSynchronize, stream);
    return matrix_holds(&product->c, &product->expected, &product->tolerance);
}

bool call_is_right(const struct call *call, CUstream stream)
{
    struct product product;
    product_open(&product, call);
    bool right = product_queue(&product, stream) && product_is_right(&product, stream);
    product_close(&product);
    return right;
}
