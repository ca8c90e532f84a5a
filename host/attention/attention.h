/* Attention as its families see it. */
#ifndef HOST_ATTENTION_ATTENTION_H
#define HOST_ATTENTION_ATTENTION_H

#include <string.h>

#include "autotune/plan.h"
#include "kernels_src/attention/call.h"

enum {
    ATTENTION_WIDEST = 1024,     /* head dimension */
    ATTENTION_LONGEST = 1 << 29, /* any length, window or count: three of them add up in an int */
    ATTENTION_ELEMENT_BYTES = 2,
};

/* The values are the kernels' DTYPE. */
enum attention_dtype { ATTENTION_F16 = 2, ATTENTION_BF16 = 3 };
enum attention_mask { MASK_NONE, MASK_SAME, MASK_F32 };
enum attention_diagonal { DIAGONAL_BOTTOM_RIGHT, DIAGONAL_TOP_LEFT };
enum attention_spacing { LENGTHS_FIXED, LENGTHS_DEVICE, LENGTHS_PACKED };

/* A problem's values. batch * heads * q_len is at most INT32_MAX. */
struct attention {
    int64_t batch, heads, kv_heads, q_len, kv_len, dim;
    int64_t dtype;
    int64_t causal, diagonal, window, ahead; /* the last three are 0 without the first */
    int64_t mask, softcap, lse;
    int64_t q_lengths, kv_lengths; /* enum attention_spacing */
    int64_t page;                  /* keys in one, or 0 */
    int64_t unaligned; /* an address or a stride of Q, K, V or the output is off 16 bytes */
    int64_t sms;       /* the most that a call may occupy, or 0 */
    int64_t reproducible;
};

static inline struct attention attention_of(const struct problem *problem)
{
    struct attention attention;
    memcpy(&attention, problem->values, sizeof attention);
    return attention;
}

static inline int attention_sms(const struct attention *a, const struct target *target)
{
    return target_sms(target, a->sms);
}

/* Its operands are a struct attention_call. */
extern const struct operation attention_operation;
extern const struct family attention_hopper, attention_wide, attention_mma, attention_decode,
    attention_plain;

/* Adds the parameters of kernels_src/attention/sequence.cuh. */
void attention_define(const struct attention *attention, struct recipe *recipe);

/* How many pairs of a query and a key one head of a sequence of full length has unmasked. */
double attention_pairs(const struct attention *attention);

#endif
