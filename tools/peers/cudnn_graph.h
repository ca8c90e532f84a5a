/* cuDNN's fused attention behind a C interface. cudnn-frontend is slow to compile, so its
 * one file includes nothing of ours that is likely to change. */
#ifndef TOOLS_PEERS_CUDNN_GRAPH_H
#define TOOLS_PEERS_CUDNN_GRAPH_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "jit/status.h"

enum sdpa_slot {
    SDPA_Q,
    SDPA_K,
    SDPA_V,
    SDPA_OUT,
    SDPA_LSE,
    /* Where each packed sequence of the five above starts, in elements and in the same order. */
    SDPA_OFFSETS,
    SDPA_MASK = 2 * SDPA_OFFSETS,
    SDPA_Q_COUNTS,
    SDPA_KV_COUNTS,
    SDPA_K_PAGES,
    SDPA_V_PAGES,
    SDPA_SLOTS,
};

enum sdpa_type { SDPA_UNUSED, SDPA_F16, SDPA_BF16, SDPA_F32, SDPA_I32, SDPA_I64 };

/* Sequences or pages, heads, rows, and a row's elements. */
struct sdpa_tensor {
    enum sdpa_type type;
    int64_t sizes[4], strides[4];
};

struct sdpa_form {
    struct sdpa_tensor tensors[SDPA_SLOTS];
    float scale;
    bool causal, bottom_right;
    int window, ahead; /* as in jit_attention_args */
    int kv_len;
    int sms; /* or 0 for all */
};

/* The plans for one form. */
struct sdpa;

/* Builds at least one and at most `most` plans. `library` is libcudnn as dlopen gave it. The result
 * is to be freed even after a failure. */
status sdpa_build(void *library, const struct sdpa_form *form, int most, struct sdpa **built);
void sdpa_free(struct sdpa *sdpa); /* which may be NULL */

int sdpa_plan_count(const struct sdpa *sdpa);
int64_t sdpa_workspace_bytes(const struct sdpa *sdpa); /* enough for any of them */

/* An unused slot's address is NULL. */
status sdpa_launch(const struct sdpa *sdpa, int plan, void *const addresses[SDPA_SLOTS],
                   void *workspace, CUstream stream);

#ifdef __cplusplus
}
#endif

#endif
