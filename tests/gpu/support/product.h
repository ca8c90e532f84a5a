/* One GEMM call with its operands on the GPU and its reference.
 *
 * Every operand repeats a motif, so each element of a large D is checked for the price of a small
 * reference. */
#ifndef TESTS_GPU_SUPPORT_PRODUCT_H
#define TESTS_GPU_SUPPORT_PRODUCT_H

#include "matrix.h"
#include "reference.h"

/* What the call must ignore is poison: C if beta is 0, A and B if alpha is, and D unless it is C
 * too. */
struct product {
    struct call call;
    union {
        struct {
            struct matrix a, b, c, d;
        };
        struct matrix matrices[ROLES];
    };
    void *addresses[ROLES];
    struct reference reference;
};

/* Also names the call to the watchdog. */
void product_open(struct product *product, const struct call *call);
void product_close(struct product *product);

/* Gives the same memory the values and the reference of a call that has the same shapes. */
void product_refill(struct product *product, const struct call *call);

bool product_queue(const struct product *product, CUstream stream);

/* Waits for the stream and checks D. */
bool product_is_right(struct product *product, CUstream stream);

bool product_inputs_are_untouched(const struct product *product);

/* Opens, queues, checks and closes a product. */
bool call_is_right(const struct call *call, CUstream stream);

#endif
