/* An operation for testing the tuner on the driver double. A test scripts how each of its variants
 * behaves. Its family "toy" has two knobs: `code`, which is compiled in, and `order`, which is
 * polished. Its last family, "fallback", has none and is slow. */
#ifndef TESTS_SUPPORT_TOY_H
#define TESTS_SUPPORT_TOY_H

#include "autotune/planner.h"
#include "tests/support/device.h"
#include "tests/support/toy_sources.h"

enum { TOY_CODES = 64, TOY_ORDERS = 3, TOY_FALLBACK = -1 };
enum toy_knob { TOY_CODE, TOY_ORDER };
enum toy_colour { TOY_RED, TOY_GREEN };

struct toy_code {
    double ns; /* the model knows nothing of it, and ranks by code */
    enum toy_flaw flaw;
    bool writes_half;     /* and leaves the rest of its output as it was */
    int64_t largest_size; /* that it is legal for; 0 for any */
    size_t workspace_bytes;
    bool needs_workspace;
    long runs;
    CUdeviceptr workspace; /* the last that it was given */
};

struct toy_script {
    int code_count; /* how many are offered */
    int repeats;    /* further offers of each, which take the orders in turn */
    struct toy_code codes[TOY_CODES];
    struct toy_code fallback;
    double order_factors[TOY_ORDERS];
    size_t set_bytes;
    const char *text; /* if set, every code is compiled with this expression, labelled "term" */
    double gap_ns;    /* of the empty kernel that a race may put between calls */
    long gaps;        /* how often that has run */
    /* If set, it sees each run of a code, and returns a factor for its time. */
    double (*observe)(const struct fake_run *run);
};

extern struct toy_script toy;
extern const struct operation toy_operation;
extern const struct family toy_family, toy_fallback;

/* The operands. */
struct toy_operands {
    CUdeviceptr output; /* two ints */
};

/* A fixture like device_open, with shared cubins. Four sound codes are offered, each slower than
 * the last, and the order makes no difference. */
int toy_open(void **state);

#define toy_test(test) cmocka_unit_test_setup_teardown(test, toy_open, device_close)

struct problem toy_problem(int64_t size);
struct variant toy_variant(int code);

/* TOY_FALLBACK for the other family. */
int toy_code_of(const struct variant *variant);

struct toy_choice {
    int code, order;
    enum origin origin;
};

/* What the planner chooses for this size in the current context. */
struct toy_choice toy_plan(int64_t size, struct request request);

#endif
