/* One GEMM call with its operands on the GPU and its fp64 reference.
 *
 * The rows of op(A) and the columns of op(B) repeat with prime periods that divide no tile size.
 * So a misplaced row or tile still shows, and every element of a large C is checked for the price
 * of a small reference. */
#ifndef TESTS_GPU_SUPPORT_PRODUCT_H
#define TESTS_GPU_SUPPORT_PRODUCT_H

#include "matrix.h"

enum data {
    DATA_WHOLE, /* small whole numbers: exact, if alpha and beta are short binary fractions */
    DATA_NORMAL,
    DATA_CANCELLING, /* the second half of each sum undoes the first */
    DATA_WIDE,       /* exponents far apart, within a sum and between sums */
    DATA_ONES,
};

struct call {
    jit_dtype dtype;
    bool column_major, trans_a, trans_b;
    int64_t m, n, k;
    double alpha, beta;
    struct placement a, b, c;
    enum data data;
    uint64_t seed;
};

/* A linear layer: bf16, nt, packed, alpha 1 and beta 0, on whole numbers. */
struct call call_linear(int64_t m, int64_t n, int64_t k);

/* Of op(A), op(B) and C. */
struct matrix_shape call_shape_a(const struct call *call);
struct matrix_shape call_shape_b(const struct call *call);
struct matrix_shape call_shape_c(const struct call *call);

struct call_text {
    char text[320];
};
struct call_text call_format(const struct call *call);

/* Queues it with jit_gemm. Prints the reason if that fails. Any thread may call this. */
bool call_queue(const struct call *call, const void *a, const void *b, void *c, CUstream stream);

/* What the call must not read is poison: C if beta is 0, and A and B if alpha is. */
struct product {
    struct call call;
    struct matrix a, b, c;
    struct motif expected, tolerance;
};

/* Also names the call to the watchdog. */
void product_open(struct product *product, const struct call *call);
void product_close(struct product *product);

bool product_queue(const struct product *product, CUstream stream);

/* Waits for the stream and checks C. */
bool product_is_right(struct product *product, CUstream stream);

/* Opens, queues, checks and closes a product. */
bool call_is_right(const struct call *call, CUstream stream);

#endif
