/* The GEMM operation in its canonical, row-major form. */
#ifndef HOST_GEMM_GEMM_H
#define HOST_GEMM_GEMM_H

#include <string.h>

#include "autotune/plan.h"
#include "jitgemm.h"

/* In the order of the text form's words. Kernels get these values as DTYPE. */
enum gemm_dtype { GEMM_F32, GEMM_TF32, GEMM_F16, GEMM_BF16, GEMM_F64 };

/* Bits of `trans`, whose words are nn, nt, tn and tt. */
enum { GEMM_TRANS_B = 1, GEMM_TRANS_A = 2 };

/* A problem's values by name. */
struct gemm {
    int64_t m, n, k; /* k is 0 when A and B are not read */
    int64_t dtype;
    int64_t trans;
    int64_t reads_c;
    int64_t column_major; /* 0 once settled */
    /* Bytes to which every row is aligned: 2, 4, 8, 16 or 128. 0 in text means packed rows. */
    int64_t align_a, align_b, align_c;
};

/* What differs between calls of one problem. Leading dimensions are in elements. */
struct gemm_operands {
    const void *a, *b;
    void *c;
    int64_t lda, ldb, ldc;
    double alpha, beta;
};

extern const struct operation gemm_operation;
extern const struct family gemm_persistent, gemm_split, gemm_skinny, gemm_tiny, gemm_plain;

static inline struct gemm gemm_of(const struct problem *problem)
{
    struct gemm gemm;
    memcpy(&gemm, problem->values, sizeof gemm);
    return gemm;
}

static inline struct problem gemm_problem(const struct gemm *gemm)
{
    struct problem problem = {.operation = &gemm_operation};
    memcpy(problem.values, gemm, sizeof *gemm);
    return problem;
}

static inline int gemm_element_bytes(int64_t dtype)
{
    if (dtype == GEMM_F16 || dtype == GEMM_BF16)
        return 2;
    return dtype == GEMM_F64 ? 8 : 4;
}

/* The least memory traffic. */
static inline double gemm_bytes(const struct gemm *g)
{
    double elements =
        (double)(g->m + g->n) * (double)g->k + (double)(g->m * g->n * (1 + g->reads_c));
    return elements * gemm_element_bytes(g->dtype);
}

/* Whether the operand's rows in memory run across k, and not along it. */
static inline bool gemm_a_across(const struct gemm *g)
{
    return g->trans & GEMM_TRANS_A;
}

static inline bool gemm_b_across(const struct gemm *g)
{
    return !(g->trans & GEMM_TRANS_B);
}

/* A matrix as it lies in memory. */
struct extent {
    int64_t rows, columns;
};

static inline struct extent gemm_extent_a(const struct gemm *g)
{
    return gemm_a_across(g) ? (struct extent){g->k, g->m} : (struct extent){g->m, g->k};
}

static inline struct extent gemm_extent_b(const struct gemm *g)
{
    return gemm_b_across(g) ? (struct extent){g->k, g->n} : (struct extent){g->n, g->k};
}

/* The alignment class of rows whose first address and pitch in bytes, ORed, give `bits`. TMA needs
 * 16, and is faster with whole cache lines. */
static inline int64_t gemm_alignment(uint64_t bits)
{
    if (bits % 128 == 0)
        return 128;
    return bits % 16 == 0 ? 16 : (int64_t)(bits & -bits);
}

/* Whether that many rows of that pitch fit in any GPU's address space, which has at most 57 bits.
 * Sizes and offsets of such a matrix cannot overflow. */
static inline bool gemm_addressable(int64_t rows, int64_t pitch, int element_bytes)
{
    return (double)rows * (double)pitch * element_bytes <= 0x1p57;
}

/* Swaps the operands' roles in a column-major problem, and drops what cannot matter. */
void gemm_make_row_major(struct gemm *gemm);

/* jit_gemm's arguments, as the caller gave them. */
struct gemm_call {
    jit_layout layout;
    jit_transpose trans_a, trans_b;
    int64_t m, n, k;
    jit_dtype dtype;
    struct gemm_operands operands;
};

/* Validates a call and makes it row-major. `needed` is false if it leaves C as it is. */
status gemm_canonical(const struct gemm_call *call, struct problem *problem,
                      struct gemm_operands *operands, bool *needed);

/* The operation's trial hooks. */
struct recipe gemm_trial_recipe(const struct problem *problem, const struct target *target);
status gemm_trial_open(struct trial *trial, const struct binary *binary);
status gemm_trial_reset(struct trial *trial);
status gemm_trial_judge(struct trial *trial, struct verdict *verdict);

#endif
