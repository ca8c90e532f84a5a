/* The plain family's arguments and geometry. The host and the kernel both read this file. */
#ifndef KERNELS_GEMM_PLAIN_H
#define KERNELS_GEMM_PLAIN_H

enum { PLAIN_SIDE = 16, PLAIN_THREADS = PLAIN_SIDE * PLAIN_SIDE };

struct plain_arguments {
    const void *a, *b;
    void *c;
    long long m, n, k;
    long long lda, ldb, ldc;
    double alpha, beta;
    int reads_c;
};

#endif
