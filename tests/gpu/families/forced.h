/* Runs a test's product through a chosen variant instead of the tuner's. */
#ifndef TESTS_GPU_FAMILIES_FORCED_H
#define TESTS_GPU_FAMILIES_FORCED_H

#include "host/gemm/gemm.h"
#include "support/product.h"
#include "variants.h"

struct forced_case {
    struct call call;
    struct variant variant;
};

/* The call must leave something to compute. */
struct problem problem_of(const struct call *call);
struct gemm_operands operands_at(const struct call *call, void *const addresses[ROLES]);
struct gemm_operands operands_of(const struct product *product);

/* Names both to the watchdog and loads the variant. Prints the reason if that fails. */
bool force(struct context *context, const struct call *call, const struct variant *variant,
           struct plan *plan);

/* Prints the reason if the launch fails. */
bool forced_queue(const struct plan *plan, const struct product *product, CUstream stream);

/* Resets D, runs the variant and checks: with no workspace if it can do without, and in a guarded
 * one of the size that it asks for. Then in the library's, for the same bits. */
bool forced_is_right(struct context *context, const struct variant *variant,
                     struct product *product, CUstream stream);

#endif
