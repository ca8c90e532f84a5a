/* cuDNN as a peer: the hooks of struct peer. This header needs none of NVIDIA's. */
#ifndef TOOLS_PEERS_CUDNN_H
#define TOOLS_PEERS_CUDNN_H

#include "tools/peers/peers.h"

/* Its fused attention, with each plan that its heuristics list. */
status cudnn_load(const struct peer_library **library);
status cudnn_attention_offer(const struct trial *trial, struct offer *offer);
void cudnn_attention_withdraw(struct offer *offer);

/* libcudnn as dlopen gave it, once cudnn_load has succeeded. */
extern void *cudnn_library;

#endif
