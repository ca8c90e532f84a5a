/* The arguments of the kernels that make and judge the arrays of a user's kernel. The host and the
 * kernels both read this file. */
#ifndef KERNELS_KERNEL_TRIAL_H
#define KERNELS_KERNEL_TRIAL_H

#ifdef __cplusplus
#include "trial/data.h"
#else
#include "kernels_src/trial/data.h"
#endif

/* Types, after those of trial/data.h. */
enum { TRIAL_SIGNED = TRIAL_F64 + 1, TRIAL_UNSIGNED };

enum { START_POISONED, START_NORMAL, START_UNIFORM };
enum { END_UNCHANGED, END_EXPECTED, END_ANYHOW };

/* Poison before and after each array. */
enum { GUARD_BYTES = 1024 };

struct array_tally {
    struct trial_tally judged;
    unsigned long long unwritten, not_finite, not_numbers;
};

struct trial_array {
    char *data;           /* the first element, in the first set */
    const char *expected; /* the same in the set that the reference ran on */
    long long count;
    long long set_count, set_bytes;
    int type, bytes;
    int start, end;
    long long seed;
    double lowest, highest;                  /* of uniform reals */
    unsigned long long first_whole, choices; /* of uniform integers; 0 choices stands for 2^64 */
    /* An element may be off by tolerance * (|expected| + scale). */
    double tolerance, scale;
    struct array_tally *tally;
};

#endif
