/* cuBLAS and cuBLASLt as peers: the hooks of struct peer. This header needs none of NVIDIA's. */
#ifndef TOOLS_PEERS_CUBLAS_H
#define TOOLS_PEERS_CUBLAS_H

#include "tools/peers/peers.h"

/* cublasGemmEx, or cublasGemmStridedBatchedEx, with its default algorithm. */
status cublas_load(const struct peer_library **library);
status cublas_gemm_offer(const struct trial *trial, struct offer *offer);
void cublas_gemm_withdraw(struct offer *offer);

/* cublasLtMatmul with each algorithm that its heuristic lists. */
status cublaslt_load(const struct peer_library **library);
status cublaslt_gemm_offer(const struct trial *trial, struct offer *offer);
void cublaslt_gemm_withdraw(struct offer *offer);

#endif
