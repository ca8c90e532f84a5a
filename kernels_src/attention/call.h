/* One call of attention, as every family's kernel gets it. The host and the kernels both read this
 * file. Whether a feature is in use is compiled in: see attention/sequence.cuh. */
#ifndef KERNELS_ATTENTION_CALL_H
#define KERNELS_ATTENTION_CALL_H

/* Strides are in elements. In a paged cache `batch_stride` leads to the next page, and for packed
 * sequences it is 0. */
struct attention_tensor {
    void *data;
    long long batch_stride, head_stride, row_stride;
};

/* Each is NULL or in device memory. */
struct attention_lengths {
    const int *counts; /* of each sequence's rows */
    const int *starts; /* each packed sequence's first row, and the end of the last */
};

struct attention_call {
    struct attention_tensor q, k, v, out, mask, lse;
    struct attention_lengths queries, keys;
    const int *pages;
    long long pages_stride;
    int batch, heads, kv_heads;
    int q_len, kv_len; /* no sequence is taken to be longer */
    /* Under a causal mask, query i sees key j if d - window < j <= d + ahead. d is i if `top_left`,
     * and otherwise i plus the sequence's keys less its queries. */
    int top_left, window, ahead;
    float scale, softcap; /* both positive, if in use */
};

#endif
