/* cc gemm.c -o gemm $(pkg-config --cflags --libs jitgemm) \
 *    -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcudart */
#include <cuda_runtime_api.h>
#include <jitgemm.h>
#include <stdio.h>

int main(void)
{
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    float b[3][2] = {{7, 8}, {9, 10}, {11, 12}};
    float c[2][2] = {{0}};
    void *gpu_a;
    void *gpu_b;
    void *gpu_c;
    if (cudaMalloc(&gpu_a, sizeof a) || cudaMemcpy(gpu_a, a, sizeof a, cudaMemcpyHostToDevice) ||
        cudaMalloc(&gpu_b, sizeof b) || cudaMemcpy(gpu_b, b, sizeof b, cudaMemcpyHostToDevice) ||
        cudaMalloc(&gpu_c, sizeof c)) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }

    /* C = A * B with m = 2, n = 2 and k = 3. The first call compiles, tunes and caches a kernel. */
    if (jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_NO_TRANS, 2, 2, 3, 1.0, gpu_a, 3, gpu_b, 2, 0.0,
                 gpu_c, 2, JIT_F32, NULL) != JIT_OK) {
        fprintf(stderr, "jit_gemm: %s\n", jit_last_error());
        return 1;
    }

    cudaMemcpy(c, gpu_c, sizeof c, cudaMemcpyDeviceToHost);
    int right = c[0][0] == 58 && c[0][1] == 64 && c[1][0] == 139 && c[1][1] == 154;
    printf("%g %g\n%g %g\n%s\n", c[0][0], c[0][1], c[1][0], c[1][1], right ? "correct" : "WRONG");
    return !right;
}
