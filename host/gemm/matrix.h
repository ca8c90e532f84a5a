/* The checks on one of a call's operands in device memory. */
#ifndef HOST_GEMM_MATRIX_H
#define HOST_GEMM_MATRIX_H

#include "host/gemm/gemm.h"

/* What messages call a matrix, and the arguments that describe it. */
struct matrix_names {
    const char *matrix, *data, *ld, *stride, *dtype, *per;
};

struct matrix_argument {
    const struct matrix_names *names;
    struct gemm_matrix place;
    struct extent extent; /* as the caller counts rows and columns */
    int element_bytes;
    bool column_major;
    int64_t batch;
    bool used; /* if not, it may be anywhere */
};

/* Lowers `*alignment`, which may start as 0, to the matrix's class. */
status matrix_check(const struct matrix_argument *matrix, int64_t *alignment);

/* For a checked matrix that is written: refuses a batch whose neighbours share an element. */
status matrix_check_apart(const struct matrix_argument *matrix);

#endif
