/* A user's kernel on the driver double, whose fate is decided by its threads. */
#ifndef TESTS_SUPPORT_OWN_KERNEL_H
#define TESTS_SUPPORT_OWN_KERNEL_H

#include "tests/support/fake_cuda/fake_cuda.h"
#include "tests/support/scratch.h"

enum {
    OWN_REFERENCE = 1,
    OWN_SLOW = 32,
    OWN_FAST = 64,
    OWN_WRONG = 96,    /* and the fastest */
    OWN_REFUSED = 128, /* by the compiler */
    OWN_FAULTS = 160,
    OWN_HANGS = 192,
    OWN_DIES = 224,         /* with its process */
    OWN_FAULTS_LATER = 256, /* after more calls than a screening makes; and it is as fast as any */
};

/* Writes own.cu. Its variants have these threads, which must divide its size n. `reference` is the
 * reference's threads. */
struct path own_write(const char *threads, int reference);

double own_run(const struct fake_run *run);

/* Of its last run outside a graph. */
extern struct own_launch {
    unsigned blocks, threads;
    int n;
} own_last;

#endif
