/* A test's description of one call of attention: its sizes, features, layout and data. */
#ifndef TESTS_GPU_ATTENTION_SPEC_H
#define TESTS_GPU_ATTENTION_SPEC_H

#include <stdbool.h>

#include <jitgemm.h>

enum operand { OPERAND_Q, OPERAND_K, OPERAND_V, OPERAND_MASK, OPERAND_OUT, OPERAND_LSE, OPERANDS };
enum axis { AXIS_BATCH, AXIS_HEAD, AXIS_ROW, AXES };
enum order { ORDER_BHSD, ORDER_BSHD, ORDER_SBHD, ORDER_HBSD, ORDERS };

/* In elements. */
struct storage {
    enum order order;
    int offset; /* from a boundary of 256 bytes */
    int padding[AXES];
    bool shared[AXES]; /* the stride is 0 */
};

enum spacing { SPACING_FIXED, SPACING_COUNTED, SPACING_PACKED, SPACINGS };

enum scores {
    SCORES_NORMAL,
    SCORES_PEAKED,  /* a few keys have most of the weight */
    SCORES_LARGE,   /* thousands, of either sign */
    SCORES_LOW,     /* all far below 0 */
    SCORES_RISING,  /* a little with each key */
    SCORES_JUMPING, /* upwards, every hundred keys or so */
    SCORES_FALLING,
    SCORES_FLAT,    /* Q is 0, and V near the top of f16's range */
    SCORES_SPOILED, /* every second sequence is all NaN, and its results do not count */
    SCORES_KINDS
};

/* What a mask has for the keys that it blocks. */
enum blocking { BLOCK_NONE, BLOCK_INFINITY, BLOCK_LOWEST, BLOCK_TEN_THOUSAND, BLOCKINGS };

struct spec {
    int64_t batch, heads, kv_heads, q_len, kv_len, dim;
    jit_dtype dtype, mask; /* 0 for no mask */
    jit_causal causal;
    int64_t window, ahead;
    double scale, softcap; /* 0 for the default */
    bool lse;
    enum spacing queries, keys;
    int64_t page_rows, max_sms;

    struct storage storage[OPERANDS];
    bool fused; /* V's heads follow K's in K's storage, and so do Q's if it has as many rows */

    enum scores scores;
    enum blocking blocking;
    uint64_t seed;
};

/* A few typical sets of a type, a dim and features. Tests that share one share its kernels. */
enum use { USE_CAUSAL, USE_MASKED, USE_PAGED, USE_PACKED, USES };

/* In BHSD, with normal scores. */
struct spec spec_of(enum use use, int64_t batch, int64_t heads, int64_t kv_heads, int64_t q_len,
                    int64_t kv_len);

const char *operand_name(enum operand operand);
const char *scores_name(enum scores scores);

#endif
