/* A transformer's sizes, from a Hugging Face config.json. */
#ifndef HOST_SHAPES_MODEL_H
#define HOST_SHAPES_MODEL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "jit/status.h"

/* Each size is below 2^24, so a product of two cannot overflow. */
struct model {
    int64_t hidden;
    int64_t vocabulary; /* 0 if it has no such head */
    int64_t heads, kv_heads, head_size;
    int64_t positions; /* in the longest sequence; 0 if not stated */
    int64_t window;    /* of its sliding layers, as in jit_attention_args; 0 if it has none */
    bool full_layers;  /* whether any have no window */
    bool encoder;      /* queries see later keys too */
    bool softcap;
    int64_t mlp;                 /* 0 if every layer has experts */
    int64_t experts, expert_mlp; /* 0 for a dense model */
    int64_t experts_per_token;   /* 0 if not stated */
    bool gated;
    bool qkv_bias, output_bias, mlp_bias, head_bias;
    bool weights_across; /* K x N, where a linear layer's are N x K */
    bool multimodal;
    const json_t *quantization; /* its quantization_config; NULL if it has none */
    const char *dtype;          /* the problem text's word; NULL if the file's is none of those */
    const char *stated_dtype;   /* the configuration's own string; NULL if it has none */
};

/* Refuses an architecture whose GEMMs these sizes do not determine. */
status model_read(const json_t *config, struct model *model);

#endif
