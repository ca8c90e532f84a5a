/* cuBLAS, opened at run time, as the latency benchmark's peer. */
#ifndef TESTS_GPU_ACCEPTANCE_BLAS_PEER_H
#define TESTS_GPU_ACCEPTANCE_BLAS_PEER_H

#include "support/product.h"

/* Binds a handle to the stream for the life of the process; false after saying why not. */
bool blas_peer_open(CUstream stream);

/* Queues a call made by call_linear with cublasGemmEx. */
bool blas_peer_queue(const struct call *call, const void *a, const void *b, void *c);

#endif
