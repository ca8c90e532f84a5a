/* Quantising, dequantising and packing: one operation, since all three describe the same data. */
#ifndef HOST_QUANTISE_QUANTISE_H
#define HOST_QUANTISE_QUANTISE_H

#include "host/gemm/gemm.h"
#include "kernels_src/quantise/call.h"

/* A problem's values. Types are gemm_dtypes. */
struct quantise {
    int64_t rows, columns;
    int64_t dtype;                           /* of the values; when packing, of the activations */
    int64_t format;                          /* of the codes */
    int64_t action;                          /* ACTION_QUANTISE and so on */
    int64_t scales;                          /* of 8-bit codes: SCALE_NONE and so on */
    int64_t group, scale_dtype, zero_points; /* of INT4 */
    int64_t tensor_scale;                    /* TENSOR_SCALE_NONE and so on */
    int64_t given;                           /* quantising reads the scales */
    int64_t batch;
};

static inline struct quantise quantise_of(const struct problem *problem)
{
    struct quantise quantise;
    memcpy(&quantise, problem->values, sizeof quantise);
    return quantise;
}

/* Its operands are a struct quantise_call. */
extern const struct operation quantise_operation;
extern const struct family quantise_plain;

struct problem quantise_problem(const struct quantise *quantise);

/* Refuses sizes and combinations that no kernel serves, and clears what cannot matter. Sizes may be
 * 0, but not negative. The rest of this file is for problems that have passed. */
status quantise_make_canonical(struct quantise *quantise);
status quantise_settle(struct problem *problem);

/* SHARE_NOTHING and so on. */
int quantise_sharing(const struct quantise *quantise);

/* The columns that share a scale, if at most 128 whatever the sizes; else 0. */
int quantise_fixed_group(const struct quantise *quantise);

static inline bool quantise_computes_scales(const struct quantise *q)
{
    return q->action == ACTION_QUANTISE && !q->given && quantise_sharing(q) != SHARE_NOTHING;
}

/* Whether a scale depends on a whole matrix, which is then read twice. */
static inline bool quantise_measures_first(const struct quantise *q)
{
    return q->tensor_scale == TENSOR_SCALE_COMPUTED ||
           (quantise_computes_scales(q) && quantise_sharing(q) == SHARE_MATRIX);
}

enum quantise_part {
    PART_VALUES,
    PART_CODES,
    PART_SCALES,
    PART_ZERO_POINTS,
    PART_TENSOR_SCALE,
    PART_PACKED,
    QUANTISE_PARTS,
};

/* For one matrix of the batch. 4-bit codes and packed data count bytes. */
struct part_shape {
    struct extent extent; /* empty if the problem lacks that part */
    int element_bytes;
    bool written;
};

struct part_shape quantise_shape(const struct quantise *quantise, enum quantise_part part);

/* Of the whole batch, with no gaps. */
int64_t quantise_bytes(const struct quantise *quantise, enum quantise_part part);

/* A call whose parts have no gaps, and no addresses yet. */
struct quantise_call quantise_call_for(const struct quantise *quantise);

/* The product whose B a 4-bit problem would pack. */
struct gemm quantise_product(const struct quantise *quantise);

/* The operation's trial hooks. */
struct recipe quantise_trial_recipe(const struct problem *problem, const struct target *target);
status quantise_trial_open(struct trial *trial, const struct binary *binary);
status quantise_trial_reset(struct trial *trial);
status quantise_trial_judge(struct trial *trial, struct verdict *verdict);

#endif
